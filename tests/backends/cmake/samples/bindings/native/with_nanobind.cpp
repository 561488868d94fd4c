#include <nanobind/nanobind.h>

#include "bits.h"

namespace nb = nanobind;

struct Word {
    unsigned long long value;
};

NB_MODULE(with_nanobind, module) {
    module.attr("is_wide") = IS_WIDE;
    nb::class_<Word>(module, "Word")
        .def(nb::init<unsigned long long>())
        .def("bits", [](const Word &word) { return significant_bits(word.value); })
        .def("__getstate__", [](const Word &word) { return word.value; })
        .def("__setstate__", [](Word &word, unsigned long long state) { new (&word) Word{state}; });
}
