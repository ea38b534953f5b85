#pragma once

#include <string>
#include <string_view>

namespace shapecache::text {

// Makes untrusted text safe for a log, a label or a terminal: one line of valid UTF-8. Each byte of
// a control character, a line or direction mark, or invalid UTF-8 becomes \xNN. All else is kept,
// backslashes too, so a second call changes nothing.
std::string Printable(std::string_view text);

// Like Printable, but also escapes every byte that is not ASCII. Use it to quote input that was
// refused, where the cause may be an invisible character such as a no-break space.
std::string PrintableAscii(std::string_view text);

}  // namespace shapecache::text
