// Recognizing the formats that are left to Python.
#include "io/text/file.h"

#include "util/sizes.h"

#include <string.h>

#define PICK_ONE "with the array's name for NAME"

static const struct foreign_format
    npy = {"a NumPy .npy file", "numpy", "numpy.load(file)"},
    npz = {"a NumPy .npz file", "numpy", "numpy.load(file)['NAME']", PICK_ONE},
    sparse_npz = {"a sparse .npz file of SciPy", "scipy.sparse", "scipy.sparse.load_npz(file).toarray()"},
    mat = {"a MATLAB .mat file", "scipy.io, scipy.sparse",
           "scipy.sparse.coo_matrix(scipy.io.loadmat(file)['NAME']).toarray()", PICK_ONE},
    mat_hdf5 = {"a MATLAB v7.3 .mat file", "h5py", "h5py.File(file)['NAME'][()].T",
                PICK_ONE " (save a sparse one with -v7 first)"},
    netcdf = {"a NetCDF file", "xarray", "xarray.load_dataset(file)['NAME'].values", PICK_ONE},
    hdf5 = {"an HDF5 file", "h5py", "h5py.File(file)['NAME'][()]",
            PICK_ONE " (a problem file needs no import)"},
    workbook = {"a workbook", "pandas", "pandas.read_excel(file, header=None).to_numpy()",
                "with header=0 if the sheet has one (or save the sheet as CSV)"},
    harwell_boeing = {"a Harwell-Boeing file", "io, scipy.io",
                      "scipy.io.hb_read(io.TextIOWrapper(file)).toarray()",
                      "if line 3 starts with RUA (for other types, fetch it as Matrix Market)"},
    zip = {"a zip archive"}, tar = {"a tar archive"}, bzip2 = {"packed by bzip2"}, xz = {"packed by xz"},
    zstd = {"packed by zstd"}, gzip = {"packed by gzip twice"};

// The first that fits counts. A zip archive has its first member's name at byte 30.
static const struct signature {
    const struct foreign_format *format;
    int offset;
    const char *magic;
    const char *mark;       // anywhere in the first bytes, or NULL
    const char *extensions; // or NULL
} signatures[] = {{&npy, 0, "\x93NUMPY"},
                  {&mat_hdf5, 0, "MATLAB 7.3"},
                  {&mat, 0, "MATLAB "},
                  {&netcdf, 0, "CDF"},
                  {&netcdf, 0, "\x89HDF", "_NCProperties"},
                  {&netcdf, 0, "\x89HDF", NULL, ".nc .nc4"},
                  {&hdf5, 0, "\x89HDF"},
                  {&workbook, 0, "\xD0\xCF\x11\xE0"},
                  {&workbook, 0, "PK", "xl/work"},
                  {&workbook, 0, "PK", "opendocument.spreadsheet"},
                  {&workbook, 0, "PK", NULL, ".xlsx .xlsm .xlsb .ods"},
                  {&sparse_npz, 30, "indices.npy"},
                  {&sparse_npz, 30, "offsets.npy", "format.npy"},
                  {&sparse_npz, 30, "row.npy"},
                  {&npz, 0, "PK", ".npy"},
                  {&zip, 0, "PK"},
                  {&tar, 257, "ustar"},
                  {&bzip2, 0, "BZh"},
                  {&xz, 1, "7zXZ"},
                  {&zstd, 0, "\x28\xB5\x2F\xFD"},
                  {&gzip, 0, "\x1F\x8B"},
                  {&mat, 0, "", NULL, ".mat"}}; // version 4 has no signature

static bool fits(const struct signature *signature, const struct file_bytes *file) {
    size_t length = strlen(signature->magic);
    const char *extension = strrchr(file->path, '.');
    return file->size >= signature->offset + (int64_t)length &&
           memcmp(file->bytes + signature->offset, signature->magic, length) == 0 &&
           (!signature->mark ||
            memmem(file->bytes, (size_t)file->size, signature->mark, strlen(signature->mark))) &&
           (!signature->extensions ||
            (extension && slice_is_among(slice_of(extension), signature->extensions)));
}

// Under a title come counts of lines, a type such as RUA with the sizes, and Fortran's formats.
static bool is_harwell_boeing(const struct file_bytes *file) {
    struct text text = {file->path, {file->bytes, file->bytes + file->size}};
    struct slice lines[4];
    for (int i = 0; i < 4; i++)
        if (!text_next_raw_line(&text, &lines[i]))
            return false;
    struct slice type = slice_take_word(&lines[2]);
    struct slice formats = slice_trim(lines[3]);
    return slice_is_digits(slice_take_word(&lines[1])) && slice_length(type) == 3 &&
           strchr("AEae", type.start[2]) && slice_is_digits(slice_take_word(&lines[2])) &&
           slice_length(formats) > 0 && *formats.start == '(';
}

const struct foreign_format *foreign_format_of(const struct file_bytes *file) {
    if (!memchr(file->bytes, 0, (size_t)file->size))
        return is_harwell_boeing(file) ? &harwell_boeing : NULL;
    for (const struct signature *next = signatures; next < signatures + COUNT_OF(signatures); next++)
        if (fits(next, file))
            return next->format;
    return NULL;
}
