#include "io/h5/heap.h"

#include "io/h5/raw.h"

#include <string.h>

// The heads of a collection and of an object are equally long.
struct object_head {
    uint16_t index, references;
    uint32_t reserved;
    int64_t bytes;
};

enum { HEAD_BYTES = sizeof(struct object_head) };

int heap_flush(struct text_heap *heap) {
    if (heap->used == 0)
        return 0;
    memcpy(heap->collection + heap->used, &(struct object_head){.bytes = COLLECTION_BYTES - heap->used},
           HEAD_BYTES); // the free space
    heap->used = 0;
    return raw_write(heap->descriptor, heap->end - COLLECTION_BYTES, heap->collection, COLLECTION_BYTES);
}

static void open_collection(struct text_heap *heap) {
    int64_t address = max_size(heap->end, lseek(heap->descriptor, 0, SEEK_END));
    *heap = (struct text_heap){heap->descriptor, address + COLLECTION_BYTES, HEAD_BYTES,
                               .collection = {'G', 'C', 'O', 'L', 1}};
    memcpy(heap->collection + 8, &(int64_t){COLLECTION_BYTES}, sizeof(int64_t));
}

int heap_add(struct text_heap *heap, const char *text, struct text_reference *reference) {
    uint32_t length = (uint32_t)strnlen(text, KIB);
    int bytes = HEAD_BYTES + (int)round_up(length, 8);
    bool repeats = heap->used > 0 && strcmp((const char *)heap->collection + heap->last, text) == 0;
    int error = !repeats && heap->used + bytes + HEAD_BYTES > COLLECTION_BYTES ? heap_flush(heap) : 0;
    if (heap->used == 0)
        open_collection(heap);
    if (!repeats) {
        memcpy(heap->collection + heap->used, &(struct object_head){++heap->count, .bytes = length},
               HEAD_BYTES);
        heap->last = heap->used + HEAD_BYTES;
        memcpy(heap->collection + heap->last, text, length);
        heap->used += bytes;
    }
    memcpy(reference->bytes, &length, sizeof length);
    memcpy(reference->bytes + 4, &(int64_t){heap->end - COLLECTION_BYTES}, sizeof(int64_t));
    memcpy(reference->bytes + 12, &(uint32_t){heap->count}, sizeof(uint32_t));
    return error;
}

int heap_close(struct text_heap *heap) {
    int error = heap_flush(heap);
    return error || heap->end == 0 ? error : superblock_extend(heap->descriptor, heap->end);
}
