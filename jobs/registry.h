// Every kind, by the name of its folder. The folder defines NAME_kind, and its tools define NAME_verifier,
// NAME_generator, NAME_importer and NAME_bench.
#pragma once

#ifndef MORE_KINDS
#define MORE_KINDS(KIND)
#endif

#define EACH_KIND(KIND) KIND(solve) KIND(rref) KIND(scan) KIND(polymul) KIND(knapsack) MORE_KINDS(KIND)
