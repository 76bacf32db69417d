#include "formats/input_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <tuple>

#include "core/file.hpp"
#include "core/system.hpp"

namespace congru::formats {
namespace {

bool is_inside(const fs::path& file, const fs::path& folder) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

/// The nearest enclosing folder named `blobs`, or an empty path.
fs::path blobs_folder(fs::path file) {
  while (file.has_relative_path()) {
    file = file.parent_path();
    if (file.filename() == "blobs") return file;
  }
  return {};
}

/// A snapshot is `CACHE/REPOSITORY/snapshots/REVISION`. Its files link into `REPOSITORY/blobs`, and the large ones
/// from there into a `CACHE/blobs` that all repositories share.
bool is_in_hub_cache(const fs::path& real, const fs::path& model, fs::path folder) {
  const fs::path blobs = fs::is_symlink(model) ? blobs_folder(fs::canonical(model)) : fs::path();
  if (!blobs.empty() && is_inside(real, blobs)) return true;
  while (folder.has_relative_path()) {
    folder = folder.parent_path();
    if (folder.filename() != "snapshots") continue;
    const fs::path shared = folder.parent_path().parent_path() / "blobs";
    if (is_inside(real, folder.parent_path() / "blobs") ||
        (is_inside(real, shared) && fs::exists(shared / ".huggingface-shared-blobs")))
      return true;
  }
  return false;
}

}  // namespace

bool starts_like_safetensors(std::string_view content) {
  const std::size_t first = content.find_first_not_of(" \t\r\n", 8);
  return first != std::string_view::npos && content[first] == '{' && content.find_first_not_of('\0', 4) >= 8;
}

std::optional<struct stat> status_of(const fs::path& path) {
  struct stat status = {};
  return stat(path.c_str(), &status) == 0 ? std::optional(status) : std::nullopt;
}

bool is_pipe(const fs::path& path) {
  const std::optional<struct stat> status = status_of(path);
  return path == "-" || (status && S_ISFIFO(status->st_mode));
}

InputFile::InputFile(fs::path path, bool in_memory)
    : path_(std::move(path)),
      status_(status_of(path_).value_or(decltype(status_){})),
      contents_(std::make_shared<TouchedRegions>(Bytes::map_file(path_))) {
  if (!in_memory) return;
  contents_ = std::make_shared<TouchedRegions>(Bytes::copy(bytes().span()));
  require_unchanged();
  is_copy_ = true;
}

InputFile InputFile::from_pipe(const fs::path& path) {
  const detail::File source(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (source.descriptor < 0) detail::fail_system(path);
  std::string name = fs::temp_directory_path() / "congru-XXXXXX";
  const detail::File copy(mkostemp(name.data(), O_CLOEXEC));
  if (copy.descriptor < 0 || unlink(name.c_str()) != 0) detail::fail_system(name);
  std::vector<char> block(std::size_t{1} << 20U);
  while (const ssize_t count = read(source.descriptor, block.data(), block.size())) {
    if (count < 0) detail::fail_system(path);
    detail::write_all(copy, {block.data(), static_cast<std::size_t>(count)},
                      path.string() + ", as it is copied to " + name);
  }
  InputFile file(detail::system::path_of(copy.descriptor));
  file.path_ = path;
  file.is_copy_ = file.is_piped_ = true;
  return file;
}

InputFile::InputFile(fs::path name, Bytes bytes)
    : path_(std::move(name)),
      status_(),
      contents_(std::make_shared<TouchedRegions>(std::move(bytes))),
      is_copy_(true) {}

InputFile::InputFile(const InputFile& stored, Bytes bytes) : InputFile(stored) {
  contents_ = std::make_shared<TouchedRegions>(std::move(bytes));
}

Bytes InputFile::slice(std::string_view part) const {
  return part.empty() ? Bytes() : bytes().slice(static_cast<std::size_t>(part.data() - text().data()), part.size());
}

void InputFile::require_unchanged() const {
  if (is_copy_) return;
  const auto version = [](const struct stat& s) {
    const timespec time = detail::system::modified_at(s);
    return std::tuple(s.st_size, time.tv_sec, time.tv_nsec);
  };
  if (const auto now = status_of(path_); !now || version(*now) != version(status_)) {
    throw Error(path_.string() + ": the file changed while it was being read");
  }
}

void InputFile::require_whole() const {
  if (const auto now = status_of(path_); now && id_of(*now) == id_of(status_)) require_unchanged();
}

fs::path resolve_beside(const fs::path& model, std::string_view location) {
  const fs::path relative(location);
  if (location.empty() || location.find('\0') != std::string_view::npos) {
    throw Error(fmt::format("{} is not a file name", quote(location)));
  }
  if (is_pipe(model)) throw Error(fmt::format("{} cannot be found, since a pipe has no folder", quote(location)));
  if (relative.is_absolute() || *relative.lexically_normal().begin() == "..") {
    throw Error(fmt::format("{} leaves the model's folder", quote(location)));
  }
  const fs::path folder = fs::canonical(fs::absolute(model).parent_path());
  std::error_code failure;
  // `d/../w.bin` needs no `d` for the onnx checker.
  fs::path real = fs::weakly_canonical(folder / relative, failure);
  if (!failure) real = fs::canonical(real, failure);
  if (failure == std::errc::no_such_file_or_directory) throw Error(fmt::format("{} is missing", quote(location)));
  if (failure) throw Error(fmt::format("{}: {}", quote(location), failure.message()));
  if (is_inside(real, folder) || is_in_hub_cache(real, model, folder)) return real;
  throw Error(fmt::format("{} is a link that leaves the model's folder", quote(location)));
}

std::string_view mistaken_for_model(std::string_view content) {
  if (content.empty()) return "the file is empty";
  if (content.starts_with("PK\3\4")) return "this is a zip archive, such as an .npz or a PyTorch checkpoint";
  if (content.size() > 4 && content[0] == '\x80' && content[1] >= 2 && content[1] <= 5 &&
      !starts_like_safetensors(content)) {
    return "this is a Python pickle";
  }
  if (content.size() > 8 && content.substr(4).starts_with("ORTM")) return "this is an ORT-format model, not ONNX";

  std::string_view text = content.substr(0, 1024);
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t\r\n")));
  if (text.starts_with("version https://git-lfs"))
    return "this is a Git LFS pointer; fetch the file with `git lfs pull`";
  const auto mentions = [&](std::string_view word) {
    return !std::ranges::search(text, word, [](char a, char b) { return (a | ' ') == b; }).empty();
  };
  if (text.starts_with('<') && mentions("html")) return "this is an HTML page, probably from a download that failed";
  return {};
}

std::string python_line_for(const fs::path& path) {
  if (has_extension(path, ".npz")) return fmt::format("congru.models.stats(numpy.load({}))", quote(path.string()));
  const bool is_torch = has_extension(path, ".pt") || has_extension(path, ".pth") || has_extension(path, ".ckpt") ||
                        (has_extension(path, ".bin") && path.filename().string().starts_with("pytorch_model"));
  return is_torch
             ? fmt::format(R"(congru.models.stats(torch.load({}, "cpu", weights_only=True)))", quote(path.string()))
             : "";
}

void explaining_errors(const InputFile& file, FunctionRef<void()> work) {
  try {
    work();
  } catch (const Error& error) {
    const std::string_view mistake = mistaken_for_model(file.text());
    const std::string_view cause = mistake.empty() ? error.what() : mistake;
    const bool has_line = cause[0] >= '1' && cause[0] <= '9' && cause[cause.find_first_not_of("0123456789")] == ':';
    const std::string line =
        mistake.starts_with("this is a zip") || mistake.ends_with("pickle") ? python_line_for(file.path()) : "";
    throw Error(fmt::format("{}:{}{}{}{}", file.path().string(), has_line ? "" : " ", cause,
                            line.empty() ? "" : "; in Python, try ", line));
  }
}

bool has_extension(const fs::path& path, std::string_view extension) {
  return strcasecmp(path.extension().c_str(), std::string(extension).c_str()) == 0;
}

}  // namespace congru::formats
