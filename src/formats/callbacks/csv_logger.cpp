#include <algorithm>
#include <sstream>
#include <utility>

#include "core/file.h"
#include "core/format.h"
#include "formats/callbacks/log_file.h"
#include "kerata/callbacks.h"
#include "kerata/model.h"

namespace kerata {
namespace {

// A metric's name may come from a model file, and a spreadsheet runs a cell that starts like a formula.
std::string as_text_cell(const std::string& text) { return text.find_first_of("=+-@\t\r") == 0 ? "'" + text : text; }

std::string csv_line(const std::vector<std::string>& cells, char separator) {
  std::vector<std::string> written;
  for (const std::string& cell : cells) {
    // Spreadsheets guess the separator, so quote whatever one of them might split.
    if (cell.find_first_of(std::string("\",;\t\r\n") + separator) == std::string::npos) {
      written.push_back(cell);
      continue;
    }
    std::string quoted = "\"";
    for (const char letter : cell) quoted.append(letter == '"' ? 2 : 1, letter);
    written.push_back(quoted + '"');
  }
  return join(written, std::string(1, separator)) + "\r\n";
}

// Empty if the file is.
std::vector<std::string> read_csv_header(const std::string& contents, char separator) {
  std::istringstream in(contents);
  std::vector<std::string> cells;
  bool quoted = false;
  for (char letter = 0; in.get(letter) && (quoted || (letter != '\r' && letter != '\n'));) {
    if (cells.empty()) cells.emplace_back();
    if (letter == '"' && quoted && in.peek() == '"') {
      cells.back() += static_cast<char>(in.get());
    } else if (letter == '"') {
      quoted = !quoted;
    } else if (letter == separator && !quoted) {
      cells.emplace_back();
    } else {
      cells.back() += letter;
    }
  }
  return cells;
}

// `contents` with one more column, which holds NA in the rows so far.
std::string with_column(const std::string& contents, const std::string& name, char separator) {
  std::string widened, cell = csv_line({name}, separator);
  bool quoted = false, in_row = false;
  for (const char letter : contents) {
    if (letter == '"') quoted = !quoted;
    if (quoted || (letter != '\r' && letter != '\n')) {
      widened += letter;
      in_row = true;
    } else if (std::exchange(in_row, false)) {
      widened += separator + std::exchange(cell, csv_line({"NA"}, separator));
    }
  }
  return widened;
}

}  // namespace

CSVLogger::CSVLogger(std::filesystem::path filename, const CSVLoggerOptions& options)
    : filename_(std::move(filename)), options_(options) {
  if (std::string_view("\"\r\n").find(options_.separator) != std::string_view::npos) {
    reject("the separator cannot be a quote or a line end");
  }
}

void CSVLogger::on_train_begin(Progress& progress) {
  writes_ = progress.model.placement().rank() == 0;
  if (!writes_) return;
  formats::make_folders_for(filename_);
  if (options_.append) {
    formats::append_to_file(filename_, "");
  } else {
    write_file(filename_, "");
  }
  contents_ = read_file(filename_);
  header_ = read_csv_header(contents_, options_.separator);
  if (!header_.empty() && header_.front() != "epoch") {
    reject("cannot append to {}: expected its first column to be \"epoch\", found \"{:.40}\"", filename_.string(),
           header_.front());
  }
  if (!contents_.empty() && !contents_.ends_with('\n')) {
    formats::append_to_file(filename_, "\r\n");
    contents_ += "\r\n";
  }
}

void CSVLogger::on_epoch_end(Progress& progress, Logs& logs) {
  if (!writes_) return;
  std::string text;
  if (header_.empty()) {
    std::vector<std::string> names = logs.names();
    std::ranges::sort(names);
    header_ = {"epoch"};
    for (const std::string& name : names) header_.push_back(as_text_cell(name));
    text = csv_line(header_, options_.separator);
  }
  std::vector<std::string> cells(header_.size(), "NA");
  cells.front() = std::to_string(progress.epoch);
  for (const auto& [name, value] : logs) {
    const auto column = std::find(header_.begin() + 1, header_.end(), as_text_cell(name));
    if (column == header_.end()) {
      header_.push_back(as_text_cell(name));
      cells.push_back(fmt::format("{}", value));
      contents_ = with_column(contents_, header_.back(), options_.separator);
      write_file(filename_, contents_);
    } else {
      cells[column - header_.begin()] = fmt::format("{}", value);
    }
  }
  text += csv_line(cells, options_.separator);
  formats::append_to_file(filename_, text);
  contents_ += text;
}

// As bytes, since a file that is appended to may be in any encoding.
CallbackState CSVLogger::save_state() const {
  return {.arrays = Array({std::ssize(contents_)}, std::vector<std::uint8_t>(contents_.begin(), contents_.end()))};
}

void CSVLogger::restore_state(const CallbackState& state) {
  if (!writes_) return;
  const std::span<const std::uint8_t> bytes = state.arrays.at(0).values<std::uint8_t>();
  contents_.assign(bytes.begin(), bytes.end());
  write_file(filename_, contents_);
  header_ = read_csv_header(contents_, options_.separator);
}

}  // namespace kerata
