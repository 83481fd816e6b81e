#pragma once

#include "kerata/table_encoding.h"

namespace kerata::tables {

// In lower case. Each ideograph is a word, since Chinese and Japanese have no spaces.
std::vector<std::string> words_of(std::string_view text);
bool holds_sentences(const Table& table, std::size_t column);
// The most frequent words of these rows that occur in two or more, sorted.
std::vector<std::string> frequent_words(const Table& table, std::size_t column, const std::vector<std::int32_t>& rows);
// `options`, with what they leave open settled if the text is a lone column of sentences.
TableOptions for_sentences(std::string_view text, TableOptions options);
// The one column that a tokenizer is to read.
std::size_t column_to_tokenize(const Table& table, const EncodingOptions& options);

}  // namespace kerata::tables
