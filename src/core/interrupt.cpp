#include "kerata/interrupt.h"

#include <utility>

#include "core/format.h"

namespace kerata {
namespace {

constinit thread_local InterruptScope* innermost_interrupt_scope = nullptr;

}  // namespace

InterruptScope::InterruptScope(std::function<bool()> should_stop, std::string message)
    : should_stop_(std::move(should_stop)), message_(std::move(message)), outer_(innermost_interrupt_scope) {
  if (!should_stop_) reject("an InterruptScope needs a function that says when to stop");
  innermost_interrupt_scope = this;
}

// Scopes that are members of objects need not end in order.
InterruptScope::~InterruptScope() {
  InterruptScope** link = &innermost_interrupt_scope;
  while (*link != nullptr && *link != this) link = &(*link)->outer_;
  if (*link == this) *link = outer_;
}

bool InterruptScope::is_open() { return innermost_interrupt_scope != nullptr; }

void InterruptScope::check() {
  for (const InterruptScope* scope = innermost_interrupt_scope; scope != nullptr; scope = scope->outer_) {
    if (scope->should_stop_()) throw Interrupted(scope->message_);
  }
}

}  // namespace kerata
