#pragma once

#include <string>
#include <string_view>

namespace kerata::text {

// Throws an InputError if it is not UTF-8.
std::u32string code_points(std::string_view utf8);
std::string to_utf8(std::u32string_view text);

bool is_white_space(char32_t c);
bool is_letter(char32_t c);
bool is_number(char32_t c);
// Unicode's, and all of ASCII's symbols.
bool is_punctuation(char32_t c);
// Control, format and private characters.
bool is_unprintable(char32_t c);

std::u32string without_accents(std::u32string_view text);
std::u32string lower_case(std::u32string_view text);

}  // namespace kerata::text
