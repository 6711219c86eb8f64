// Tables on standard output.
#pragma once

#include <algorithm>
#include <iostream>
#include <string>
#include <vector>

namespace nkjit::command {

/// Each row has as many cells as the first.
template <typename Text>
void print_table(std::vector<std::vector<Text>> const &rows) {
    std::vector<std::size_t> widths(rows.front().size());
    for (auto const &row : rows)
        for (std::size_t column = 0; column != row.size(); ++column)
            widths[column] = std::max(widths[column], row[column].size());
    for (auto const &row : rows) {
        for (std::size_t column = 0; column + 1 != row.size(); ++column)
            std::cout << row[column] << std::string(widths[column] - row[column].size() + 2, ' ');
        std::cout << row.back() << '\n';
    }
}

} // namespace nkjit::command
