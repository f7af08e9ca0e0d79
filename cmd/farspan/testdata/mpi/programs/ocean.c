/* One half of a coupled model. air.cpp is the other. */
#include "model.h"

int main(void) { return model("ocean"); }
