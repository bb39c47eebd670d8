#include "every_header.hpp"

const double* infinity_in_second_unit() { return &recourse::infinity; }

void validate_in_second_unit(const recourse::ilp::Program& program) { recourse::ilp::validate(program); }
