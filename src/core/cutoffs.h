// Every size at which one algorithm gives way to another. Those for GPUs were tuned on an NVIDIA H100 80GB
// HBM3, and the eliminations' also on an H200. For CPUs, the eliminations' were tuned on an AMD EPYC core.
// The sizes for dealing work, and the relative costs of products and knapsacks, are estimates for that H100
// and an Ice Lake Xeon core.
#pragma once

#include "util/sizes.h"

// Dealing work
#define CHUNK_BYTES (32 * MIB)        // inputs and outputs of one chunk, unless a single problem is larger
#define SLICE_BYTES (16 * MIB)        // of copies of one input, from which on a grid's problems share it
#define REPEATED_BYTES (256 * MIB)    // of smaller ones' copies, that the library makes at a time
#define RING_BYTES (768 * MIB)        // all chunks in flight on rank 0, likewise
#define STAGING_BYTES (16 * MIB)      // one tile of a matrix on its way between file, ranks and device
#define PINNED_STACK_BYTES (32 * MIB) // for the host's copies of a GPU's arrays,
#define LEAST_PINNED_BYTES (4 * KIB)  // and the least that is worth it
#define CPU_CHUNK_OPERATIONS 4e9      // per thread
#define GPU_CHUNK_OPERATIONS 4e11
#define CHUNK_SHRINK_LIMIT 4096.0 // balancing ranks may make a chunk this many times cheaper, no more
#define MANY_PROBLEMS 64        // so many small ones go in batches, however large the inputs that they share
#define TRIAL_CHUNK_SECONDS 0.5 // that a chunk should take, where its cost cannot be foreseen
#define TRIAL_CHUNK_GROWTH 16.0 // at most, from one such chunk to the next
#define FIRST_PATIENCE_SECONDS 0.003 // after which such a problem is put off until the rest are done;
#define SECOND_PATIENCE_SECONDS 2.0  // and on its second try. The third goes on to the end.
#define GRACE_SECONDS 0.5            // added to the first, until a problem outlasts that too
#define HEAVY_TASK_SHARE 0.05        // of a rank's work, from which on a task is dealt first
#define PIECES_IN_MEMORY 16          // a problem's pieces shrink until a rank's memory holds so many
#define UPLOAD_BUFFER_BYTES                                                                                  \
    (CHUNK_BYTES + KIB)                // of a task's inputs that can go to a GPU while it computes another,
#define LEAST_UPLOAD_BYTES (256 * KIB) // and the least for which that pays
#define OPERATIONS_PER_FILE_BYTE 16.0  // these two count for balancing, beside the arithmetic
#define OPERATIONS_PER_JOB 1e5
#define RESIDENT_SHARE 0.8 // of a device's memory, that a problem and its job's shared inputs may fill
#define JOB_CACHE_PARTS 3  // work that a job's chunks share may keep one such part of the free memory

// Work between two looks at the deadline, at most
#define UNPOLLED_BYTES (128 * MIB)     // that are copied or cleared
#define UNPOLLED_ELEMENTS MIB          // of a loop that is too tight to look for itself
#define CPU_UNPOLLED_PRODUCT (2 * GIB) // multiply-adds in one call of BLAS
#define CPU_UNPOLLED_DEPTH 1536        // deeper products are cut there first
#define GPU_UNPOLLED_SECONDS 0.1       // of kernels that the host may queue, by its estimates
#define GPU_CELLS_PER_SECOND 1e12      // of dense knapsack rows, for those

// Elimination
#define ROW_BLOCK 32        // rows dealt to a rank at a time
#define PANEL_STRIP 32      // columns of a panel that are eliminated without a matrix product
#define PANEL_SPARE_ROWS 32 // over GF(p), a panel first tries this many more rows than it has columns
#define SLICED_PANELS 8     // with this many panels' columns left, the update goes in two slices
#define INVERSE_STEP 1024   // rows of L inverted at a time
#define MIXING_WIDTH 128    // columns mixed at a time, after pivots have grown
#define SIDE_BLOCK_BYTES (256 * MIB) // right-hand sides solved at a time
#define EXACT_CONDITION_ORDER 32     // up to here, their condition numbers come from the whole inverse
#define UNFOLDED_ROWS 32             // a shared matrix up to this size is eliminated again for each problem
#define GPU_FORMED_BYTES GIB         // of a family's matrices at a time
#define MIXED_SIDES 30               // with more, refining costs what single-precision factors save
#define DIRECT_STATUSES 2048         // so few are written straight to pinned memory, which saves a copy
#define SMALL_SOLVE_SIDES 1024
#define IN_FLIGHT_ELEMENTS (6 * MIB) // up to this size, several matrices of a batch are eliminated at once
#define SIBLING_SCRATCH_BYTES (512 * MIB) // that each of those may need besides its matrices

// Elimination on the CPU
#define CPU_LANES 4
#define CPU_LANES_ORDER 256  // systems go so many to a vector up to this order,
#define CPU_LANES_COUNT 8    // or half of it if there are fewer than this
#define CPU_MIXED_ORDER 2048 // single-precision factors pay from here on
#define CPU_PANEL 128
#define CPU_BIT_PANEL 256
#define CPU_SMALL_RREF_STEPS (4 * MIB) // multiply-adds of a matrix that one thread takes without products,
#define CPU_SMALL_RREF_BIT_STEPS (128 * MIB) // and over GF(2)
#define CPU_WIDE_PANEL 256                   // for a real matrix on one rank
#define CPU_WIDE_PANEL_FROM 3072             // columns
#define CPU_THREADED_OPERATIONS 65536        // less work than this stays on one thread
#define CPU_TRIANGLE_LEAF 32    // larger triangles are halved, so that products do most of the work
#define CPU_SIDES_PER_THREAD 32 // with fewer, threads share a large triangle's products instead

// Elimination on a GPU
#define GPU_ONE_PANEL_ORDER 2048 // a real matrix up to this order, on one rank, is a single panel
#define GPU_PANEL 256
#define GPU_WIDE_PANEL 512 // and the narrowest over GF(p)
#define GPU_MODULAR_PANEL 1024
#define GPU_WIDE_PANEL_FROM 6144      // columns, for both of those
#define GPU_WIDE_BIT_PANEL_FROM 32768 // and over GF(2)
#define GPU_WIDEST_PANEL 1024         // for a real matrix on one rank
#define GPU_WIDEST_PANEL_FROM 24576
#define GPU_MIXED_ORDER 12288             // single-precision factors pay from here on,
#define GPU_SLOW_DOUBLES_MIXED_ORDER 2048 // and by an estimate, on cards that are slow in float64
#define FAST_UPDATE_FROM GIB    // real multiply-adds, from which on an update's factors are rearranged,
#define FAST_UPDATE_EDGE 128    // if no size is less than this
#define SPLIT_PRODUCT_DEPTH 256 // of a float16 product's slices, for accuracy
#define SPLIT_PRODUCT_SPARED 4  // it leaves one multiprocessor in so many to the panel
#define GPU_IN_FLIGHT 8
#define BLOCK_SOLVE_ORDER 1024 // one block can solve a system up to this order, or half of it in complex128
#define LONE_BLOCK_ORDER 288   // but does so only up to this order, or half of it if complex,
#define BLOCK_ORDER_PER_SYSTEM 32 // plus this much for each system of the batch
#define BLOCK_SHARE_SIDES 12      // for which a block that would be idle factors a matrix again
#define SHARING_WARPS 8        // on a multiprocessor, up to which smaller systems share out their sides too
#define LONE_STRIP_ROWS 256    // a real strip up to this height is one block's
#define CLUSTER_STRIP_ROWS 128 // per block, until the cluster is full
#define CACHED_PANEL_BYTES (32 * MIB) // a larger real panel is factored in groups of columns
#define PANEL_GROUP 128
#define TRIANGLE_FEW_COLS 2112 // with more right-hand sides, triangles are halved down to the next size
#define TRIANGLE_WIDE_LEAF 128
#define PRODUCT_SUM_BYTES (256 * MIB) // int32 sums of a modular product at a time
#define PRODUCT_BAND_ROWS 1024        // but no fewer rows of them
#define REMAINDERS_FROM_BITS 41       // such primes go by Chinese remaindering, and not by limbs,
#define REMAINDERS_FROM_DEPTH 512     // in products at least this deep
#define BIT_PRODUCT_SPAN 8            // times 256 columns of a product of bits, at most, for a block
#define BIT_PRODUCT_DEPTH 64          // shallower products of bits go without tensor cores

// Whether a GPU's blocks take a matrix over GF(p) each. Seconds, for bits, uint32 and uint64.
#define BLOCK_RREF_STEP_SECONDS                                                                              \
    { 0.3e-12, 30e-12, 130e-12 } // of a multiply-add
#define BLOCK_RREF_PIVOT_SECONDS                                                                             \
    { 0.06e-6, 0.6e-6, 2e-6 }
#define BLOCK_RREF_OUTPUT_SECONDS 0.1e-9 // for an entry of a null space
#define BLOCK_RREF_THREAD_BYTES 2048     // of the matrix, for each thread of its block
#define LONE_RREF_PIVOT_SECONDS                                                                              \
    { 0.1e-6, 0.27e-6, 0.6e-6 } // for the general elimination, with several in flight
#define LONE_RREF_SECONDS 60e-6

// The cost model of --distribute auto
#define GPU_FLOPS 46e12           // these two fit the float64 solves on an H100
#define GPU_COLUMN_SECONDS 1.8e-6 // to choose one pivot
#define CPU_THREAD_FLOPS 30e9
#define CPU_COLUMN_SECONDS 5e-6
#define GPU_RESIDUE_FLOPS 1.0 // that take as long as one multiply-add of 32-bit residues
#define CPU_RESIDUE_FLOPS 4.0
#define GPU_WIDE_RESIDUE_FLOPS 3.5 // and of 64-bit ones
#define CPU_WIDE_RESIDUE_FLOPS 16.0
#define GPU_BIT_FLOPS 0.03 // and of bits
#define CPU_BIT_FLOPS 0.01
#define COLLECTIVES_PER_PANEL 6.0
#define MPI_BYTES_PER_SECOND 8e9 // through host memory
// The figures for these links are assumed.
#define MPI_COLLECTIVE_SECONDS 50e-6
#define NCCL_NODE_BYTES_PER_SECOND 100e9   // within one node
#define NCCL_NETWORK_BYTES_PER_SECOND 20e9 // between nodes
#define NCCL_COLLECTIVE_SECONDS 20e-6
#define NCCL_START_SECONDS 2.0

// quintet_estimate, in the operations of a kind's `cost`
#define CPU_OPERATIONS_PER_SECOND 1e10 // of one thread
#define CPU_OPERATIONS_PER_THREAD 1e7  // that keep one more busy
#define GPU_OPERATIONS_PER_SECOND 4e12
#define GPU_CALL_SECONDS 1e-4
#define PAGEABLE_BYTES_PER_SECOND 8e9 // to or from a GPU

// Scan
#define SCAN_PIECE_ELEMENTS (2 * MIB)
#define SCAN_PIECE_COLS (128 * KIB) // so that a piece's carry is small beside it
#define SCAN_PIECES_ABREAST 32
#define SCAN_TILE_THREADS 256
#define SCAN_MANY_SLABS 512   // a block each, if their rows fit a tile
#define SCAN_WALK_LINES 49152 // otherwise, so many lines side by side get a thread each
#define SCAN_WALK_LENGTH 16   // and so do any that are this short, if their rows do not fit a tile
#define SCAN_SHORT_LINE 6     // a thread walks several such lines at once
#define SCAN_FLAT_COLS 64     // wider rows are cut into strips, unless a whole slab fits a tile
#define SCAN_STRIP_BYTES 256
#define SCAN_PREFETCH_TILES 128 // ahead, into the L2 cache
#define SCAN_MOST_LOG_RADIX 6   // of the tree of tiles' totals

// Integers
#define REDUCED_BYTES (256 * MIB) // of residues of big entries at a time
#define CPU_FRACTION_FREE_STEPS                                                                              \
    4096 // rows times columns times rank, up to which GMP alone is faster than lifting;
#define GPU_FRACTION_FREE_STEPS 32768
#define FRACTION_FREE_WORDS 256 // and as many again for so many words in an entry
#define CPU_DETERMINANT_PRIME_BITS                                                                           \
    22 // primes just above such powers of two give the most bits for their time
#define GPU_DETERMINANT_PRIME_BITS 30

// Polynomial products
#define POLY_LOG_TILE 12        // a GPU multiplies transforms up to this size in one kernel,
#define POLY_PASS_LEVELS 10     // and takes at most so many further levels in each pass over memory
#define POLY_LONG_LEAVES_LOG 24 // from this size on, it pays there to have fewer twiddles
#define POLY_LEAF_LEVELS 4 // moving a transform and multiplying its leaves cost as much as so many levels,
#define POLY_OUTER_PASS_LEVELS 4     // and such a pass as so many more
#define POLY_LEVELS_PER_TERM 8       // per residue, that cost as much as a term of the schoolbook product
#define POLY_TERMS_PER_SUM 3         // that cost as much as reducing and storing their sum
#define POLY_LONG_WORD_COST 2.5      // a transform of 64-bit words, in those of 32 with their remaindering
#define POLY_EAGER_COST 1.5          // and times this without two bits to spare
#define GPU_POLY_TERMS_PER_PRIME 2e6 // that take as long as the host does to find a modulus's roots
#define CPU_POLY_TERMS_PER_PRIME 2e3
#define POLY_MOST_TERMS 64          // in such a sum
#define CPU_SHARED_TRANSFORM_LOG 16 // from this size on, threads can share a transform

// Knapsack. Costs are in steps of the search on one core, each of which takes a state through an item.
#define KNAPSACK_FIRST_STEPS 4096.0 // and one per item, before any other way is considered
#define KNAPSACK_STEPS_PER_ITEM 2.0 // that even an easy problem costs
#define KNAPSACK_SORTED_AT_FIRST 32 // items on each side of the break
#define KNAPSACK_SEARCH_CORES 16    // that a batch's searches are taken to have, beside a GPU
#define KNAPSACK_PAIRING_PERIOD 8   // items between looks for a better solution, on the back end
#define KNAPSACK_STEP_SECONDS 3e-9
#define KNAPSACK_PATIENT_ITEMS 1e4 // each so many add to the time after which a problem is put off
#define KNAPSACK_TYPICAL_PIECES 8  // into which an item with a count is split
#define CPU_CELLS_PER_STEP 32.0
#define GPU_CELLS_PER_STEP 1e4
#define GPU_STATES_PER_STEP 200.0
#define CPU_MERGE_STEPS 500.0 // that a merge on the back end costs, however short
#define GPU_MERGE_STEPS 2500.0
#define CPU_LIST_SHARE 0.5 // of the free memory, that lists of states may fill
#define GPU_LIST_SHARE 0.9
#define KNAPSACK_DENSE_BYTES (2 * GIB)  // decision bits in use at a time; more are avoided by halving
#define KNAPSACK_TABLE_BLOCK_CELLS 8192 // of a table's row, for one block of a GPU
