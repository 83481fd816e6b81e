#pragma once

#include <sys/time.h>

#include <iostream>
#include <string>

#include "tensor/python_values.h"

// One line of JSON for each request and each reply. wire.py is the other side.
namespace kerata::test {

inline Array read_array(const Config& written) {
  const auto dtype = tensor::decoded<DType>({}, written.at("dtype"));
  return tensor::array_from_lists(written.at("values"), dtype).reshape(tensor::decoded<Shape>({}, written.at("shape")));
}

inline Tensors read_tensors(const Config& written) {
  Tensors tensors;
  for (const Config& item : written.as_list()) tensors.emplace_back(read_array(item));
  return tensors;
}

inline Config write_array(const Array& array) {
  return Config::Object{{"dtype", std::string(to_string(array.dtype()))},
                        {"shape", Config::List(array.shape().begin(), array.shape().end())},
                        {"values", tensor::array_to_lists(array.reshape({array.size()}))}};
}

// `answer(request, reply)` fills in the reply, to which what it throws is added.
template <class Answer>
void serve(const Answer& answer) {
  for (std::string line; std::getline(std::cin, line);) {
    constexpr itimerval kEndless{.it_value = {.tv_sec = 30}};  // Of processor time. The signal ends the process.
    setitimer(ITIMER_PROF, &kEndless, nullptr);
    Config reply = Config::Object();
    try {
      answer(Config::parse(line), reply);
    } catch (const InputError& error) {
      reply.set("refusal", error.what());
    } catch (const std::exception& error) {
      reply.set("error", error.what());
    }
    std::cout << reply.dump() << '\n' << std::flush;
  }
}

}  // namespace kerata::test
