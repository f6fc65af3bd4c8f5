// The public types that are not generated from the protocol's schema.

/** Any JSON. */
export type Json = null | boolean | number | string | readonly Json[] | { readonly [key: string]: Json | undefined };

/** A host's profiles, by name. The ledger keeps only a digest of each configuration's JSON. */
export type Catalog<C = unknown> = Readonly<Record<string, C>>;

/** What `spend` can group charges by. A chosen key becomes a field of the rows. */
export type By = "model" | "mode" | "profile" | "root" | "day" | `label:${string}`;

/** What a fresh read of a record gave. */
export type Observed<R> = R | "missing" | "unreadable";

/** A record that a host gives, in which any field may be left out. */
export type Given<R> = { [Field in keyof R]?: R[Field] | null | undefined };

/** A query's answer. */
export type Answered<R> = R & {
  /** The position of the commit that the answer is as of. */
  position: number;
};

/** An accepted command's reply. */
export type Done<R> = R & {
  /** The position of the command's commit, or of the last commit if the command had nothing to record. */
  position: number;
  /** Whether this is the first reply again, to a key that was used before. A replayed reply gives no ownership. */
  replayed: boolean;
};

/** Something that an import took from elsewhere, changed or left out. */
export interface ImportNote {
  /** The task that the note is about, if any. */
  task: string | null;
  /** Whether a record was left out, or a cycle of parents was broken. */
  problem: boolean;
  /** What happened, for a person. */
  message: string;
}

/** Options for a call that waits. */
export interface WaitOptions {
  /** Ends the wait, which then rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
}
