// Rows from quoin-report, for measured.hpp. Of two for one device and setting, the later counts.
// clang-format off
