// A file system plugin: bucket://a/b is the file a/b under the working directory.
// It refuses to delete a file whose name ends in ".locked".
#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

#include "tensorflow/c/experimental/filesystem/filesystem_interface.h"

namespace {

// The engine frees these with the function that TF_InitPlugin gives it.
template <typename T>
T* zeroed(size_t count = 1) {
  return static_cast<T*>(calloc(count, sizeof(T)));
}

bool report(bool succeeded, const char* path, TF_Status* status) {
  succeeded ? TF_SetStatus(status, TF_OK, "") : TF_SetStatusFromIOError(status, errno, path);
  return succeeded;
}

template <typename File>
FILE* streamOf(const File* file) {
  return static_cast<FILE*>(file->plugin_file);
}

TF_RandomAccessFileOps* reading() {
  auto ops = zeroed<TF_RandomAccessFileOps>();
  ops->cleanup = [](auto file) { fclose(streamOf(file)); };
  ops->read = [](auto file, auto offset, auto size, auto buffer, auto status) -> int64_t {
    ssize_t count = pread(fileno(streamOf(file)), buffer, size, offset);
    if (report(count >= 0, "read", status) && size_t(count) < size) TF_SetStatus(status, TF_OUT_OF_RANGE, "end of file");
    return count;
  };
  return ops;
}

TF_WritableFileOps* writing() {
  auto ops = zeroed<TF_WritableFileOps>();
  ops->cleanup = [](auto file) { fclose(streamOf(file)); };
  ops->append = [](auto file, auto buffer, auto size, auto status) {
    report(fwrite(buffer, 1, size, streamOf(file)) == size, "append", status);
  };
  ops->close = [](auto file, auto status) { report(fflush(streamOf(file)) == 0, "close", status); };
  return ops;
}

int listChildren(const TF_Filesystem*, const char* path, char*** names, TF_Status* status) {
  dirent** entries;
  auto isChild = [](const dirent* entry) -> int { return strcmp(entry->d_name, ".") && strcmp(entry->d_name, ".."); };
  int count = scandir(path, &entries, isChild, nullptr);
  if (!report(count >= 0, path, status)) return -1;
  *names = zeroed<char*>(count);
  for (int i = 0; i < count; i++) {
    (*names)[i] = strdup(entries[i]->d_name);
    free(entries[i]);
  }
  free(entries);
  return count;
}

TF_FilesystemOps* fileSystem() {
  auto ops = zeroed<TF_FilesystemOps>();
  ops->init = [](auto, auto status) { TF_SetStatus(status, TF_OK, ""); };
  ops->cleanup = [](auto) {};
  ops->translate_name = [](auto, auto uri) { return strdup((std::string("./") + (strstr(uri, "://") + 3)).c_str()); };
  ops->new_random_access_file = [](auto, auto path, auto file, auto status) {
    report((file->plugin_file = fopen(path, "rb")), path, status);
  };
  ops->new_writable_file = [](auto, auto path, auto file, auto status) {
    report((file->plugin_file = fopen(path, "wb")), path, status);
  };
  ops->create_dir = [](auto, auto path, auto status) { report(mkdir(path, 0777) == 0, path, status); };
  ops->delete_dir = [](auto, auto path, auto status) { report(rmdir(path) == 0, path, status); };
  ops->delete_file = [](auto, auto path, auto status) {
    if (std::string(path).ends_with(".locked")) return TF_SetStatus(status, TF_PERMISSION_DENIED, "it is locked");
    report(unlink(path) == 0, path, status);
  };
  ops->rename_file = [](auto, auto from, auto to, auto status) { report(rename(from, to) == 0, from, status); };
  ops->path_exists = [](auto, auto path, auto status) { report(access(path, F_OK) == 0, path, status); };
  ops->stat = [](auto, auto path, auto statistics, auto status) {
    struct stat found;
    if (!report(stat(path, &found) == 0, path, status)) return;
    *statistics = {found.st_size, found.st_mtime * 1'000'000'000, S_ISDIR(found.st_mode)};
  };
  ops->get_children = listChildren;
  return ops;
}

}  // namespace

void TF_InitPlugin(TF_FilesystemPluginInfo* info) {
  *info = {1, zeroed<TF_FilesystemPluginOps>(), malloc, free};
  TF_SetFilesystemVersionMetadata(info->ops);
  info->ops->scheme = strdup("bucket");
  info->ops->filesystem_ops = fileSystem();
  info->ops->random_access_file_ops = reading();
  info->ops->writable_file_ops = writing();
}
