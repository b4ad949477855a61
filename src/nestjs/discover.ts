import type { ModulesContainer } from '@nestjs/core';
import { decoratedTasks, isDeclaredTask } from '../worker/declare';

/** The providers, controllers and classes of an application that have tasks, each once. */
export function discoverTasks(modules: ModulesContainer): object[] {
  const found = new Set<object>();
  const instanceOf = new Map<unknown, object>();
  for (const module of modules.values()) {
    for (const wrapper of [...module.providers.values(), ...module.controllers.values()]) {
      const instance: unknown = wrapper.instance;
      if ((typeof instance !== 'object' && typeof instance !== 'function') || instance === null) continue;
      if (isDeclaredTask(instance)) found.add(instance);
      const type: Function | undefined = typeof instance === 'function' ? instance : classOf(instance);
      if (type && decoratedTasks(type).length > 0) found.add(type);
      const [first] = instance === type ? [] : decoratedTasks(instance);
      if (!first) continue;

      const subject = `Task "${first.options?.taskId}" is a method of ${type?.name} in ${module.name}`;
      // For these scopes Nest holds only a stand-in, whose constructor never ran.
      if (wrapper.isTransient || !wrapper.isDependencyTreeStatic()) {
        const scope = wrapper.isTransient ? 'transient' : 'request-scoped, or depends on a provider that is';
        throw new Error(
          `${subject}, which is ${scope}. Move the task to a singleton provider, and get scoped ones there with ModuleRef.resolve()`,
        );
      }
      if ((instanceOf.get(type) ?? instance) !== instance) {
        throw new Error(`${subject}, and another module provides that class too. Provide it in one, and export it`);
      }
      instanceOf.set(type, instance);
      found.add(instance);
    }
  }
  return [...found];
}

/** Not `instance.constructor`: a provider may be a proxy that answers every property, or throws. */
function classOf(instance: object): Function | undefined {
  return Object.getPrototypeOf(instance)?.constructor;
}
