/** A warning or an error. `code` is stable; `message` may change in any release. */
export interface Notice {
  readonly code: string;
  readonly message: string;
}
