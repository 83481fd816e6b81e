#include <iostream>
#include <utility>
#include "cli/commands.h"
#include "cli/compute_flags.h"
#include "cli/flags.h"
#include "cli/model_argument.h"
#include "cli/output.h"
#include "kerata/pretrained.h"

namespace kerata::cli {
namespace {

class GenerateCommand {
 public:
  void declare(CLI::App& parser) {
    parser.add_option("MODEL", model_, "A language model, such as hf://openai-community/gpt2")
        ->type_name("")
        ->required();
    parser.add_option("--prompt", prompt_, "The text to go on from")->type_name("TEXT")->required();
    add_count(parser, "--max-tokens", options_.max_tokens, "How many tokens to add at most (default: 64)");
    parser.add_option("--temperature", options_.temperature, "Above 0 samples; the default takes the likeliest token")
        ->type_name("F");
    add_count(parser, "--top-k", options_.top_k, "Sample among only so many tokens");
    parser.add_option("--top-p", options_.top_p, "Sample among the fewest tokens that have this much probability")
        ->type_name("F");
    compute_.declare(parser);
    add_json_flag(parser, json_);
  }

  void run() {
    const Model model = compute_.open(model_).model;
    options_.seed = compute_.seed;
    std::string lead = prompt_;  // Not printed before the prompt is known to be good.
    if (!json_)
      options_.on_text = [&](std::string_view text) { std::cout << std::exchange(lead, "") << text << std::flush; };
    const Generated generated = generate(model, prompt_, options_);
    if (json_)
      return print_json(Config::Object{{"text", generated.text},
                                       {"ids", Config::List(generated.ids.begin(), generated.ids.end())},
                                       {"tokens_per_second", generated.tokens_per_second}});
    std::cout << lead << '\n';
  }

 private:
  std::string model_, prompt_;
  GenerateOptions options_;
  ComputeFlags compute_;
  bool json_ = false;
};

const Subcommand<GenerateCommand> kGenerate(35, "generate", "Continue a text with a language model");

}  // namespace

}  // namespace kerata::cli
