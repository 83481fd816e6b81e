#include "kerata/datasets.h"

#include "core/format.h"
#include "data/published.h"
#include "data/split_files.h"

namespace kerata::datasets {

Split mnist(const Progress& progress) {
  return data::load_published(
      {"mnist", {{"mnist.npz", "731c5ac602752760c8e48fbffcf8c3b850d9dc2a2aedcf2cc48468fc17b673d1"}}}, progress);
}

Split fashion_mnist(const Progress& progress) {
  return data::load_published(
      {"fashion-mnist",
       {{"train-labels-idx1-ubyte.gz", "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845"},
        {"train-images-idx3-ubyte.gz", "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84"},
        {"t10k-labels-idx1-ubyte.gz", "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5"},
        {"t10k-images-idx3-ubyte.gz", "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073"}}},
      progress);
}

Split load(const std::string& name_or_path, const Progress& progress, OtherArrays others) {
  if (name_or_path == "mnist") return mnist(progress);
  if (name_or_path == "fashion-mnist") return fashion_mnist(progress);
  if (name_or_path == "mnist-5k") return mnist_5k();
  const std::filesystem::path path = name_or_path;
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) return data::load_folder_split(path, others);
  if (path.extension() == ".npy") return data::load_npy_inputs(path);
  if (path.extension() == ".npz") return data::load_npz_split(path, others);
  reject("{} \"{}\": expected mnist, fashion-mnist, mnist-5k, a folder of IDX or .npy files, or an .npz or .npy file",
         std::filesystem::exists(path, ignored) ? "cannot read data from" : "there is no data set or file",
         name_or_path);
}

}  // namespace kerata::datasets
