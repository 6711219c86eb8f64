#include "tools/command/manifest.hpp"

#include "ir/spec/ranking.hpp"
#include "tools/command/error.hpp"
#include "tools/command/kernel_words.hpp"
#include "tools/command/plain_text.hpp"

namespace nkjit::command {
namespace {

using store::Field;
using store::FieldError;

constexpr std::size_t most_line_bytes = 4096, most_mistakes = 10;

/// Cuts the first line off `text`, with whichever ending it has.
std::string_view take_line(std::string_view &text) {
    std::string_view const line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    if (!text.empty()) text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
    return line;
}

void drop(std::vector<Field> &fields, std::string_view name) {
    std::erase_if(fields, [&](Field const &field) { return field.name == name; });
}

/// Whether it is the name of a kernel that reads a pack from another target, as a stored pack can be.
bool reads_foreign_pack(std::vector<Field> const &fields) {
    try {
        spec::Key const key = store::kernel_of(fields).key;
        return spec::record_of(key.verb).form == spec::Form::packed &&
               key.layout != spec::default_layout(*spec::capability_with_bit(key.capability),
                                                  *spec::dtype_with_code(key.b_dtype));
    } catch (FieldError const &) {
        return false;
    }
}

/// A line keeps a device of its own unless another of that kind is given, or its new targets take no such device.
void replace_devices(std::vector<Field> &fields, Retargeting const &changes) {
    auto const target = std::ranges::find(fields, "target", &Field::name);
    std::uint64_t const listed = target == fields.end() ? 0 : targets_listed(target->value);
    std::uint64_t replaced = 0;
    for (std::string const &device : changes.devices) replaced |= targets_taking(device) & listed;
    std::erase_if(fields, [&](Field const &field) {
        if (field.name != "device") return false;
        std::uint64_t const takers = targets_taking(field.value) & listed;
        return (takers & replaced) != 0 || (takers == 0 && !changes.targets.empty());
    });
    for (std::string const &device : changes.devices)
        if (targets_taking(device) & listed) fields.push_back({"device", device});
}

void add_line(std::vector<Field> fields, Retargeting const &changes, KernelList &list) {
    // Only a kernel's full name has a layout, and such a line must give what the program that recorded it ran.
    bool const is_exact = std::ranges::count(fields, "layout", &Field::name) != 0;
    bool const retargets = !changes.targets.empty(), keeps_layout = retargets && reads_foreign_pack(fields);
    if (retargets) {
        drop(fields, "target");
        fields.push_back({"target", changes.targets});
    }
    replace_devices(fields, changes);
    try {
        if (keeps_layout) list.add(fields, is_exact);
    } catch (FieldError const &) { // NOLINT(bugprone-empty-catch): the targets that read that layout have been added.
    }
    if (retargets) drop(fields, "layout");
    list.add(fields, is_exact);
}

} // namespace

void read_manifest(std::string_view bytes, std::string_view name, KernelList &list, Retargeting const &changes) {
    std::string const whole = plain_text(bytes, name, "a manifest");
    std::string_view text = whole;
    std::vector<std::string> mistakes;
    for (std::uint64_t number = 1; !text.empty() && mistakes.size() != most_mistakes; ++number) {
        std::string_view line = take_line(text);
        if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size()); // Where files were joined.
        std::string const words = tighten(line.substr(0, line.find('#')));
        auto const report = [&](std::string const &mistake) {
            mistakes.push_back(concatenate(name, ':', number, ": ", visible(mistake)));
        };
        try {
            if (words.size() > most_line_bytes && words.find(" program=") == std::string::npos)
                report(concatenate("the line has ", words.size(), " bytes, over the limit of ", most_line_bytes));
            else if (std::vector<Field> const fields = store::split_fields(words); !fields.empty())
                add_line(fields, changes, list);
        } catch (FieldError const &error) {
            report(concatenate("field '", error.field, "' ", error.what()));
        } catch (Error const &error) {
            report(error.what());
            break;
        }
    }
    if (!mistakes.empty()) fail(join(mistakes, {}, "\nnumkong-jit: "));
}

} // namespace nkjit::command
