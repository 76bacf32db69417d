#include "support/language.hpp"

TEST_LANGUAGE_NODES(CONGRU_COMPILE_NODE)
