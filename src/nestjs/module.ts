// Nest's decorators are called as functions here, as this package is compiled with standard decorators.
import { ConfigurableModuleBuilder, Dependencies, Logger as NestLogger, Module } from '@nestjs/common';
import { ModulesContainer } from '@nestjs/core';
import type { Logger } from '../worker/logger';
import type { WorkerOptions } from '../worker/options';
import { StartableWorker, type Worker } from '../worker/worker';
import { discoverTasks } from './discover';

export interface BelfryModuleOptions extends Omit<WorkerOptions, 'tasks'> {
  /** Tasks beyond those of the application's providers and controllers, which are found without a list. */
  tasks?: readonly object[];
}

// oxlint-disable typescript/no-unsafe-declaration-merging -- only a class can be both a type and a token
/** Inject this to get the worker. It starts when the application has bootstrapped. */
export abstract class BelfryWorker {}
export interface BelfryWorker extends Worker {}

/** Starts the worker after every other module's bootstrap hook, and drains it before any destroy hook. */
class BelfryLifecycleModule {
  constructor(
    private readonly modules: ModulesContainer,
    private readonly worker: StartableWorker,
  ) {
    // Nest orders hooks by distance from the root, and has no other way to ask for a place. Nearer than the root
    // is last to start and first to close.
    for (const module of modules.values()) if (module.metatype === BelfryLifecycleModule) module.distance = -1;
  }

  onApplicationBootstrap(): void {
    this.worker.start(discoverTasks(this.modules));
  }

  onModuleDestroy(): Promise<void> {
    return this.worker.stop();
  }
}
Dependencies(ModulesContainer, BelfryWorker)(BelfryLifecycleModule);
Module({})(BelfryLifecycleModule);

const { ConfigurableModuleClass, MODULE_OPTIONS_TOKEN } = new ConfigurableModuleBuilder<BelfryModuleOptions>()
  .setClassMethodName('forRoot')
  .setExtras({}, (definition) => ({ ...definition, global: true }))
  .build();

/** Import `BelfryModule.forRoot(…)` or `forRootAsync(…)` once, in the root module. */
export class BelfryModule extends ConfigurableModuleClass {}
Module({
  imports: [BelfryLifecycleModule],
  providers: [{ provide: BelfryWorker, inject: [MODULE_OPTIONS_TOKEN], useFactory: createWorker }],
  exports: [BelfryWorker],
})(BelfryModule);

function createWorker(options: BelfryModuleOptions): Worker {
  return new StartableWorker({ ...options, tasks: options.tasks ?? [], logger: options.logger ?? nestLogger() });
}

function nestLogger(): Logger {
  const logger = new NestLogger('Belfry');
  return {
    info: (message: string): void => logger.log(message),
    warn: (message: string): void => logger.warn(message),
    error: (message: string): void => logger.error(message),
  };
}
