import { registerHooks } from "node:module";

let isRegistered = false;

/**
 * Lets a plugin import `@mixfit/core` where it has no copy of its own: a single file, or any plugin
 * under a global install. Each thread must call this before it imports the plugin.
 */
export function registerResolveHook(): void {
  if (isRegistered) return;
  isRegistered = true;
  registerHooks({
    resolve(specifier, context, next) {
      try {
        return next(specifier, context);
      } catch (error) {
        if (!/^(@mixfit\/|zod($|\/))/.test(specifier)) throw error;
        return next(specifier, { ...context, parentURL: import.meta.url });
      }
    },
  });
}
