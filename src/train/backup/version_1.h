#pragma once

#include "kerata/model.h"
#include "train/backup/checkpoint.h"

// Kerata 0.1 wrote checkpoints of version 1. It described a run in less detail, left the operations that compute
// masks out of a model, read no sample weights from files, and did not turn photos upright.
namespace kerata::train {

// Makes it a checkpoint of the present version, for the run of `model` that has this `identity`.
// Throws an InputError if it shows that it is of another run.
void migrate_version_1(Checkpoint& checkpoint, const Model& model, const Config& identity, bool accept_turned_images);

}  // namespace kerata::train
