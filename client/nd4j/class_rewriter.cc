// The format is that of the Java Virtual Machine Specification, chapter 4.
#include "client/nd4j/class_rewriter.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <stdexcept>
#include <utility>
#include <vector>

namespace shapecache::nd4j {
namespace {

constexpr uint16_t kAccessPrivate = 0x0002;
constexpr uint16_t kAccessNative = 0x0100;
constexpr uint16_t kAccessSynthetic = 0x1000;

constexpr char kTagText = 1;
constexpr char kTagLong = 5;
constexpr char kTagDouble = 6;

class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  std::string_view Take(size_t size) {
    if (size > rest_.size()) throw std::runtime_error("its class file is cut short");
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }
  uint16_t U2() {
    const std::string_view bytes = Take(2);
    return static_cast<uint8_t>(bytes[0]) << 8 | static_cast<uint8_t>(bytes[1]);
  }
  uint32_t U4() {
    const uint32_t high = U2();
    return high << 16 | U2();
  }

  // Runs `read`, and returns the bytes that it took.
  template <typename Read>
  std::string_view Capture(Read read) {
    const std::string_view start = rest_;
    read();
    return start.substr(0, start.size() - rest_.size());
  }
  [[nodiscard]] std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

void PutU2(size_t value, std::string& out) {
  if (value > std::numeric_limits<uint16_t>::max()) {
    throw std::runtime_error("its class file has no room for more methods");
  }
  out += {static_cast<char>(value >> 8), static_cast<char>(value)};
}

// The size of a constant after its tag, for all but texts.
size_t ConstantSize(char tag) {
  constexpr std::array<uint8_t, 21> kSizes = {0, 0, 0, 4, 4, 8, 8, 2, 2, 4, 4,
                                              4, 4, 0, 0, 3, 2, 4, 4, 2, 2};
  const auto index = static_cast<uint8_t>(tag);
  if (index >= kSizes.size() || kSizes[index] == 0) {
    throw std::runtime_error("its class file has the unknown constant tag " +
                             std::to_string(index));
  }
  return kSizes[index];
}

class ConstantPool {
 public:
  explicit ConstantPool(Reader& in) : values_(in.U2()) {
    bytes_ = in.Capture([&] {
      for (size_t index = 1; index < values_.size(); ++index) {
        const char tag = in.Take(1)[0];
        values_[index] = in.Take(tag == kTagText ? in.U2() : ConstantSize(tag));
        if (tag == kTagLong || tag == kTagDouble) ++index;  // These take two places.
      }
    });
  }

  // The text, or the bytes after the tag. Empty unless the class file came with that constant.
  [[nodiscard]] std::string_view At(size_t index) const {
    return index < values_.size() ? values_[index] : "";
  }
  // Returns its index.
  size_t AddText(std::string_view text) {
    bytes_ += kTagText;
    PutU2(text.size(), bytes_);
    bytes_ += text;
    values_.emplace_back();
    return values_.size() - 1;
  }
  void Write(std::string& out) const {
    PutU2(values_.size(), out);
    out += bytes_;
  }

 private:
  std::vector<std::string_view> values_;
  std::string bytes_;
};

struct Attribute {
  uint16_t name;
  std::string_view bytes;  // All of it, from the name on.
};

// A field or a method.
struct Member {
  uint16_t access;
  size_t name;
  uint16_t descriptor;
  std::vector<Attribute> attributes;
};

std::vector<Member> ReadMembers(Reader& in) {
  std::vector<Member> members(in.U2());
  for (Member& member : members) {
    member = {.access = in.U2(), .name = in.U2(), .descriptor = in.U2()};
    member.attributes.resize(in.U2());
    for (Attribute& attribute : member.attributes) {
      attribute.bytes = in.Capture([&] {
        attribute.name = in.U2();
        in.Take(in.U4());
      });
    }
  }
  return members;
}

void WriteMembers(const std::vector<Member>& members, std::string& out) {
  PutU2(members.size(), out);
  for (const Member& member : members) {
    PutU2(member.access, out);
    PutU2(member.name, out);
    PutU2(member.descriptor, out);
    PutU2(member.attributes.size(), out);
    for (const Attribute& attribute : member.attributes) out += attribute.bytes;
  }
}

void MoveCode(const OperationMethod& wanted, ConstantPool& pool, std::vector<Member>& methods) {
  const auto find = [&](std::string_view name) {
    return std::ranges::find_if(methods, [&](const Member& method) {
      return pool.At(method.name) == name && pool.At(method.descriptor) == wanted.descriptor;
    });
  };
  const std::string body_name = wanted.name + std::string(kBodySuffix);
  if (find(body_name) != methods.end()) return;

  const auto missing = [&] {
    return std::runtime_error(std::string("it has no code for ") + wanted.name + wanted.descriptor);
  };
  const auto method = find(wanted.name);
  if (method == methods.end()) throw missing();
  const auto code = std::ranges::find_if(method->attributes, [&](const Attribute& attribute) {
    return pool.At(attribute.name) == "Code";
  });
  if (code == method->attributes.end()) throw missing();

  // Annotations and the generic signature stay where reflection expects them.
  Member body{
      kAccessPrivate | kAccessSynthetic, pool.AddText(body_name), method->descriptor, {*code}};
  method->attributes.erase(code);
  method->access |= kAccessNative;
  methods.push_back(std::move(body));
}

}  // namespace

std::string_view ClassNameOf(std::string_view class_file) try {
  Reader in(class_file);
  in.Take(8);  // The magic number and the version.
  const ConstantPool pool(in);
  in.Take(2);  // The access flags.
  return pool.At(Reader(pool.At(in.U2())).U2());
} catch (const std::runtime_error&) {
  return "";
}

std::string MakeNative(std::string_view class_file, std::span<const OperationMethod> methods) {
  Reader in(class_file);
  std::string out(in.Take(8));  // The magic number and the version.
  ConstantPool pool(in);
  const std::string_view up_to_methods = in.Capture([&] {
    in.Take(6);                    // The access flags, the class and its superclass.
    in.Take(size_t{2} * in.U2());  // The interfaces.
    ReadMembers(in);               // The fields.
  });
  std::vector<Member> members = ReadMembers(in);
  for (const OperationMethod& method : methods) MoveCode(method, pool, members);

  pool.Write(out);
  out += up_to_methods;
  WriteMembers(members, out);
  out += in.rest();
  return out;
}

}  // namespace shapecache::nd4j
