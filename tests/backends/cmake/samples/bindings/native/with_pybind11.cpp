#include <pybind11/pybind11.h>

#include "bits.h"

namespace py = pybind11;

struct Word {
    unsigned long long value;
};

PYBIND11_MODULE(with_pybind11, module) {
    module.attr("is_wide") = IS_WIDE;
    py::class_<Word>(module, "Word")
        .def(py::init<unsigned long long>())
        .def("bits", [](const Word &word) { return significant_bits(word.value); })
        .def(py::pickle([](const Word &word) { return py::make_tuple(word.value); },
                        [](py::tuple state) { return Word{state[0].cast<unsigned long long>()}; }));
}
