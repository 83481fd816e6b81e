#include <algorithm>
#include <iostream>
#include <map>
#include <set>
#include <utility>

#include "cli/commands.h"
#include "cli/data_names.h"
#include "cli/flags.h"
#include "kerata/reference_models.h"

namespace kerata::cli {
namespace {

// Each script hands the words typed so far to `kerata completion SHELL --suggest`, so it knows no flag itself. The
// answer has a line "WORD<tab>HELP" for each suggestion, and a line ":files" where a file's name would do too.
constexpr std::string_view kBashScript = R"sh(_kerata() {
  local line=${COMP_LINE:0:COMP_POINT} words word
  read -a words <<< "$line"
  [[ $line == *[!\\]' ' ]] && words+=('')
  local kept=${words[-1]%"$2"}  # Bash replaces only what follows = or :
  COMPREPLY=()
  while IFS=$'\t' read -r word _; do
    if [[ $word == :files ]]; then
      compopt -o filenames -o default
      ((${#COMPREPLY[@]} == 0)) || mapfile -t -O ${#COMPREPLY[@]} COMPREPLY < <(compgen -f -- "$2")
    else
      COMPREPLY+=("${word#"$kept"}")
    fi
  done < <(printf '%s\n' "${words[@]:1}" | "${1/#\~/$HOME}" completion bash --suggest 2> /dev/null)
}
complete -F _kerata kerata
)sh";

constexpr std::string_view kZshScript = R"sh(#compdef kerata
_kerata() {
  local -a answer suggestions
  local result=1
  answer=(${(f)"$(print -rl -- "${(@)words[2,CURRENT-1]}" "$PREFIX" |
    ${(Q)words[1]/#\~/$HOME} completion zsh --suggest 2> /dev/null)"})
  suggestions=(${${${answer:#:files}//:/\\:}/$'\t'/:})
  _describe kerata suggestions && result=0
  if ((${answer[(Ie):files]})); then
    compset -P '--[^=]#='
    _files && result=0
  fi
  return result
}
if [[ $funcstack[1] == _kerata ]]; then _kerata; else compdef _kerata kerata; fi
)sh";

constexpr std::string_view kFishScript = R"sh(function __kerata_suggest
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l program (string replace -r '^~' $HOME -- $words[1])
    for line in (printf '%s\n' $words[2..] "$current" | $program completion fish --suggest 2>/dev/null)
        if test $line = :files
            set -l flag (string match -r -- '^--[^=]*=' "$current")
            set -l path (string replace -r -- '^--[^=]*=' '' "$current")
            printf '%s\n' "$flag"(__fish_complete_path "$path")
        else
            printf '%s\n' $line
        end
    end
end
complete -c kerata -f -a '(__kerata_suggest)'
)sh";

struct Suggestions {
  std::map<std::string, std::string> help_by_word;
  bool files = false;
};

// The name that the help gives an option's value says what that may be.
Suggestions values_of(const CLI::Option& option) {
  static const std::set<std::string> kPaths{"DATA", "DIR", "FILE", "FOLDER", "MODEL", "PATH", "SCRIPT"};
  const std::string type = option.get_type_name();
  const std::string kind = type.empty() ? option.get_name() : type.substr(0, type.find(':'));
  std::vector<std::string> words;
  if (kind.find('|') != std::string::npos) words = CLI::detail::split(kind, '|');
  if (kind == "MODEL") words = reference_model_names();
  if (kind == "DATA") words.assign(kDataSetNames.begin(), kDataSetNames.end());
  if (option.check_lname("device") && kind != "grpc") words = {"auto", "cpu", "xla-cpu", "gpu", "tpu"};
  Suggestions values{.files = kPaths.contains(kind)};
  for (const std::string& word : words) values.help_by_word[word];
  return values;
}

// A command line, read up to the word that is being typed.
class TypedLine {
 public:
  explicit TypedLine(const CLI::App& program) : command_(&program) {}

  void add(const std::string& word) {
    if (std::exchange(awaits_value_, nullptr) != nullptr || is_foreign_) return;
    if (word == "--") {
      is_foreign_ = true;
    } else if (word.starts_with('-')) {
      awaits_value_ = option_with_value(word);
    } else if (const CLI::App* inner = subcommand(word)) {
      command_ = inner;
    } else {
      ++positionals_;
    }
  }

  Suggestions suggest(const std::string& start) const {
    Suggestions found = candidates(start);
    std::erase_if(found.help_by_word, [&](const auto& entry) { return !entry.first.starts_with(start); });
    return found;
  }

 private:
  Suggestions candidates(const std::string& start) const {
    if (is_foreign_) return {.files = true};
    if (awaits_value_ != nullptr) return values_of(*awaits_value_);
    if (const auto equals = start.find('='); equals != std::string::npos && start.starts_with('-')) {
      return joined_values(start.substr(0, equals));
    }
    if (start.starts_with('-')) return flags();
    if (const CLI::Option* option = next_positional()) return values_of(*option);
    Suggestions commands;
    for (const CLI::App* inner : command_->get_subcommands({})) {
      if (!inner->get_name().empty()) commands.help_by_word[inner->get_name()] = inner->get_description();
    }
    return commands.help_by_word.empty() ? flags() : commands;
  }

  Suggestions flags() const {
    Suggestions found;
    for (const CLI::Option* option : options_with_groups(*command_)) {
      if (option->get_group().empty()) continue;  // The help hides it too.
      for (const std::string& name : option->get_lnames()) found.help_by_word["--" + name] = option->get_description();
    }
    return found;
  }

  Suggestions joined_values(const std::string& flag) const {
    const CLI::Option* option = option_with_value(flag);
    if (option == nullptr) return {};
    const Suggestions values = values_of(*option);
    Suggestions joined{.files = values.files};
    for (const auto& [word, help] : values.help_by_word) joined.help_by_word[(flag + '=').append(word)] = help;
    return joined;
  }

  const CLI::Option* option_with_value(const std::string& flag) const {
    const CLI::Option* option = command_->get_option_no_throw(flag);
    return option != nullptr && option->get_items_expected_min() > 0 ? option : nullptr;
  }

  const CLI::App* subcommand(const std::string& name) const {
    const auto found = command_->get_subcommands([&](const CLI::App* inner) { return inner->get_name() == name; });
    return name.empty() || found.empty() ? nullptr : found.front();
  }

  const CLI::Option* next_positional() const {
    int left = positionals_;
    for (const CLI::Option* option : command_->get_options()) {
      if (option->get_positional()) left -= option->get_items_expected_max();
      if (left < 0) return option;
    }
    return nullptr;
  }

  const CLI::App* command_;
  const CLI::Option* awaits_value_ = nullptr;
  int positionals_ = 0;
  bool is_foreign_ = false;  // After "--" comes another program's command line.
};

class CompletionCommand {
 public:
  void declare(CLI::App& parser) {
    program_ = parser.get_parent();
    parser.add_option("SHELL", shell_, "The shell to print a script for")
        ->type_name("bash|zsh|fish")
        ->check(CLI::IsMember({"bash", "zsh", "fish"}).description(""))
        ->required();
    parser.add_flag("--suggest", suggest_)->group("");
    parser.footer("For bash, put this in ~/.bashrc: source <(kerata completion bash)");
  }

  void run() const {
    if (suggest_) {
      print_suggestions();
    } else {
      std::cout << (shell_ == "bash" ? kBashScript : shell_ == "zsh" ? kZshScript : kFishScript);
    }
  }

 private:
  void print_suggestions() const {
    TypedLine line(*program_);
    std::string last;
    std::getline(std::cin, last);
    for (std::string word; std::getline(std::cin, word);) line.add(std::exchange(last, word));
    const Suggestions suggestions = line.suggest(last);
    for (const auto& [word, help] : suggestions.help_by_word) {
      std::cout << word << (help.empty() ? "" : "\t") << help.substr(0, help.find('\n')) << '\n';
    }
    if (suggestions.files) std::cout << ":files\n";
  }

  const CLI::App* program_ = nullptr;
  std::string shell_;
  bool suggest_ = false;
};

const Subcommand<CompletionCommand> kCompletion(110, "completion",
                                                "Print a script that lets a shell complete commands");

}  // namespace
}  // namespace kerata::cli
