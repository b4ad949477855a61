#!/usr/bin/env node
// Every command's file is loaded at each start, so it loads what it needs in its action, not at its top.
import { Command } from 'commander';
import { VERSION } from '../server/version';
import { reportFailure } from './errors';
import { note } from './output';
import { addServerCommand } from './server-command';

const program = new Command('belfry')
  .description('A distributed scheduler for timed tasks')
  .version(VERSION)
  .configureOutput({ outputError: (text) => note(text.trimEnd().replace(/^error:/, 'belfry:')) })
  .addHelpText('after', '\nCommands find the server by BELFRY_URL (default http://127.0.0.1:7300) and BELFRY_TOKEN.');

addServerCommand(program);

program.parseAsync().catch(reportFailure);
