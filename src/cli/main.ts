#!/usr/bin/env node
// Every command's file is loaded at each start, so it loads what it needs in its action, not at its top.
import { Command } from 'commander';
import { VERSION } from '../server/version';
import { addAgentCommand } from './agent-command';
import { addAuditCommand } from './audit-command';
import { addBackfillCommand } from './backfill-command';
import { addCalendarCommand } from './calendar-command';
import { addCronCommand } from './cron-command';
import { addDocumentCommands } from './document-commands';
import { reportFailure } from './errors';
import { addImportCommand } from './import-command';
import { addLogsCommand } from './logs-command';
import { note } from './output';
import { addRunCommands } from './run-commands';
import { addServerCommand } from './server-command';
import { addTaskCommands } from './task-commands';
import { addTokenCommand } from './token-command';
import { addTriggerCommand } from './trigger-command';
import { addUserCommand } from './user-command';
import { addWorkersCommand } from './workers-command';

const program = new Command('belfry')
  .description('A distributed scheduler for timed tasks')
  .version(VERSION)
  .configureOutput({ outputError: (text) => note(text.trimEnd().replace(/^error:/, 'belfry:')) })
  .addHelpText('after', '\nCommands find the server by BELFRY_URL (default http://127.0.0.1:7300) and BELFRY_TOKEN.');

addServerCommand(program);
addTaskCommands(program);
addTriggerCommand(program);
addBackfillCommand(program);
addCalendarCommand(program);
addRunCommands(program);
addLogsCommand(program);
addWorkersCommand(program);
addTokenCommand(program);
addUserCommand(program);
addAuditCommand(program);
addCronCommand(program);
addDocumentCommands(program);
addImportCommand(program);
addAgentCommand(program);

program.parseAsync().catch(reportFailure);
