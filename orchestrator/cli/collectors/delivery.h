// Looks after stdout for an export that is resumed later, which must not count a record as sent before it has arrived.
#pragma once

#include <chrono>

namespace keepup::cli {

// True when stdout is a file that already holds something.
bool output_has_content();
// Ends the line that a kill or a full disk has cut short in that file. It would otherwise spoil the next record.
void end_cut_line();

// Returns once all that was printed is on disk, or has been read from the pipe. Throws if that fails.
void await_delivery();

// Waits that long, or until a signal comes. True, at once, when the reader of stdout has gone.
bool reader_leaves_within(std::chrono::milliseconds time);

}  // namespace keepup::cli
