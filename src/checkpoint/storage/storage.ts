/** What is known of a file or directory. */
export interface FileInfo {
  /** In bytes. */
  readonly size: number;
  /** When it was last written; 1970 on a file system that keeps no times. */
  readonly modified: Date;
  /** Whether it is a directory. */
  readonly isDirectory: boolean;
}

export type Chunks = Iterable<Uint8Array> | AsyncIterable<Uint8Array>;

/** A file open for reading. */
export interface OpenFile {
  readonly size: number;
  /** Exactly `length` bytes, which the caller may change. */
  read(offset: number, length: number): Promise<Buffer>;
  close(): Promise<void>;
}

/** A file system: the local one, or those that the engine reaches by a scheme. */
export interface Storage {
  join(directory: string, name: string): string;
  /** Undefined if there is nothing at the path. */
  stat(path: string): Promise<FileInfo | undefined>;
  /** Whether it is a directory, and not a link to one. */
  isRealDirectory(path: string): Promise<boolean>;
  list(directory: string): Promise<string[]>;
  /** Makes its parents too. It may exist. */
  makeDirectory(path: string): Promise<void>;
  open(path: string): Promise<OpenFile>;
  write(path: string, chunks: Chunks): Promise<void>;
  /** Gives a file new contents in one durable step, by way of `temporary` if the file system needs that. */
  replace(path: string, chunks: Chunks, temporary: string): Promise<void>;
  /** Waits until a file, or a directory's list of names, is on the disk. */
  sync(path: string): Promise<void>;
  /** Renames in one step, or returns false where that cannot be done. */
  tryRename(from: string, to: string): Promise<boolean>;
  deleteFile(path: string): Promise<void>;
  deleteDirectory(path: string): Promise<void>;
}
