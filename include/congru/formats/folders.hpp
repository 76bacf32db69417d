// A downloaded model is a folder, which may hold several, and much else.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace congru::formats {

/// The models at any depth of a folder, in order, known by their extensions. A sharded or split one is its index or its
/// first part. Hidden files and folders are passed over, as are shards that the index beside them does not name, and
/// none at all is an error. Any other path gives itself.
[[nodiscard]] std::vector<std::filesystem::path> models_in(const std::filesystem::path& path);

/// The same, where several are an error that lists them.
[[nodiscard]] std::filesystem::path sole_model_in(const std::filesystem::path& path);

/// What one diff compares.
struct ModelPair {
  struct Side {
    std::string name;
    /// None for a model that only the other side has, and several for the parts of an export.
    std::vector<std::filesystem::path> files;
  };

  Side first, second;
};

/// Models of two folders go by their names in them. A checkpoint is paired with all the ONNX files of a folder that
/// holds nothing else. What is ambiguous is an error that lists the choices.
[[nodiscard]] std::vector<ModelPair> pair_models(const std::filesystem::path& a, const std::filesystem::path& b);

}  // namespace congru::formats
