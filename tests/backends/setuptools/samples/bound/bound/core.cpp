#include <pybind11/pybind11.h>

namespace py = pybind11;

struct Word {
    unsigned long long value;
};

PYBIND11_MODULE(_core, module) {
    py::class_<Word>(module, "Word")
        .def(py::init<unsigned long long>())
        .def("significant_bits", [](const Word &word) { return 64 - __builtin_clzll(word.value); })
        .def(py::pickle([](const Word &word) { return py::make_tuple(word.value); },
                        [](py::tuple state) { return Word{state[0].cast<unsigned long long>()}; }));
}
