/* Lets C++ compare types, as _Generic does in C. It goes before text that is preprocessed, so it has no directives. */
template <class A, class B> struct msimd_same { static const bool value = false; };
template <class A> struct msimd_same<A, A> { static const bool value = true; };

/* An enumeration is passed as an integer, so only its size counts. msimd_plain<T>::type is T with that change. */
template <int Bytes> struct msimd_enum {};
template <class T, bool = __is_enum(T)> struct msimd_plain { typedef T type; };
template <class T> struct msimd_plain<T, true> { typedef msimd_enum<sizeof(T)> type; };
template <class T> struct msimd_plain<T *, false> { typedef typename msimd_plain<T>::type *type; };
template <class T> struct msimd_plain<const T *, false> { typedef const typename msimd_plain<T>::type *type; };
template <class... T> struct msimd_plain<void(T...), false> { typedef void type(typename msimd_plain<T>::type...); };

template <class T> T msimd_value();
