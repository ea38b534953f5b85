#pragma once

#include <string>
#include <string_view>

namespace shapecache::text {

// Makes untrusted text safe for a log, a label or a terminal: one line of valid UTF-8. Each byte of
// a control character, a line or direction mark, or invalid UTF-8 becomes \xNN. All else is kept,
// backslashes too, so a second call changes nothing.
std::string Printable(std::string_view text);

// The same, but it escapes all that is not ASCII. For text that was refused, whose fault may be a
// character that cannot be seen, such as a no-break space.
std::string PrintableAscii(std::string_view text);

}  // namespace shapecache::text
