#include "backends/pjrt/runtime/key_values.h"
#include <algorithm>
#include <cstdlib>

namespace kerata::backends::pjrt {
namespace {

template <class Args>
PJRT_Error* error_for(const Args& args, PJRT_Error_Code code, std::string_view message) {
  return (*args.callback_error)(code, message.data(), message.size());
}

template <class Args>
PJRT_Error* read_value(Args* args, std::chrono::milliseconds patience, PJRT_Error_Code if_absent) try {
  const std::string key(args->key, args->key_size);
  const std::optional<std::string> value = static_cast<Hosts*>(args->user_arg)->get(key, patience);
  if (!value) return error_for(*args, if_absent, "no host has set " + key);
  args->value = new char[value->size()];
  args->value_size = value->copy(args->value, value->size());
  args->value_deleter_callback = [](char* copy) { delete[] copy; };  // NOLINT(readability-non-const-parameter)
  return nullptr;
} catch (const std::exception& error) {
  return error_for(*args, PJRT_Error_Code_UNAVAILABLE, error.what());
}

PJRT_Error* write_value(PJRT_KeyValuePutCallback_Args* args) try {
  static_cast<Hosts*>(args->user_arg)->put({args->key, args->key_size}, {args->value, args->value_size});
  return nullptr;
} catch (const std::exception& error) {
  return error_for(*args, PJRT_Error_Code_UNAVAILABLE, error.what());
}

}  // namespace

void offer_store(Hosts& hosts, PJRT_Client_Create_Args& creation) {
  creation.kv_get_callback = [](PJRT_KeyValueGetCallback_Args* args) {
    // A wait without end arrives as a negative number.
    const int patience = args->timeout_in_ms < 0 ? INT32_MAX : args->timeout_in_ms;
    return read_value(args, std::chrono::milliseconds(patience), PJRT_Error_Code_DEADLINE_EXCEEDED);
  };
  creation.kv_try_get_callback = [](PJRT_KeyValueTryGetCallback_Args* args) {
    return read_value(args, {}, PJRT_Error_Code_NOT_FOUND);
  };
  creation.kv_put_callback = write_value;
  creation.kv_get_user_arg = creation.kv_try_get_user_arg = creation.kv_put_user_arg = &hosts;
}

}  // namespace kerata::backends::pjrt
