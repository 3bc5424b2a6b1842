import type { Awaitable } from "../contracts/context.ts";
import type { PartKind, Plugin } from "../contracts/plugin.ts";
import { isFitError, isInputError, isResourceError, getErrorMessage } from "../errors.ts";
import { rejectIfUnsettled } from "../runtime/unsettled.ts";
import { quote } from "../message-formatting.ts";

/** A component threw, or returned a value that violates its contract. */
class ComponentError extends Error {
  override readonly name: string = "ComponentError";
}

export interface ComponentRef {
  readonly kind: PartKind;
  readonly name: string;
  readonly plugin: Plugin;
}

/** Prefixes the message of `cause` with the component's name. Deliberate errors are returned unchanged. */
export function wrapComponentError({ kind, name, plugin }: ComponentRef, cause: unknown): unknown {
  if (isInputError(cause) || isFitError(cause) || isResourceError(cause) || cause instanceof ComponentError)
    return cause;
  const prefix = plugin.name.startsWith("@mixfit/") ? "The" : `In the plugin ${quote(plugin.name)}, the`;
  return new ComponentError(`${prefix} ${kind} ${quote(name)} failed: ${getErrorMessage(cause)}`, { cause });
}

/** Runs a component's code, so that an error in it is reported with the names of the component and its plugin. */
export async function runWithErrorContext<Value>(
  component: ComponentRef,
  work: () => Awaitable<Value>,
): Promise<Value> {
  try {
    return await rejectIfUnsettled(work);
  } catch (cause) {
    throw wrapComponentError(component, cause);
  }
}
