#pragma once

namespace kerata {

/// What each replica keeps only a part of. The results are those of an unsharded run.
enum class Sharding {
  None,       ///< Each has everything.
  Optimizer,  ///< The optimizer's state. It sends no more than an unsharded step does.
  Weights,    ///< That and the weights, which are gathered for each use: half as much again to send.
};

}  // namespace kerata
