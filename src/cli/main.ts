#!/usr/bin/env node
import { Command } from 'commander';
import { VERSION } from '../server/version';
import { addServerCommand } from './server-command';

const program = new Command('belfry').description('A distributed scheduler for timed tasks').version(VERSION);
addServerCommand(program);

program.parseAsync().catch((error: Error) => {
  console.error(`belfry: ${error.message}`);
  process.exitCode = 1;
});
