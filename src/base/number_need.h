// Which numbers of a text file an input can take.
#pragma once

enum number_need {
    NEED_FINITE,  // as float64
    NEED_INTEGER, // all as int64, or all as uint64
    NEED_ANY,     // as integers if all are written so, and otherwise as float64, with NaN and Inf
    NEED_INT64,
    NEED_NATURAL // from 0 to 2^63 - 1
};
