// One half of a coupled model. ocean.c is the other.
#include <string>

#include "model.h"

int main() { return model(std::string("air").c_str()); }
