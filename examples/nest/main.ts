// A Nest app whose providers have tasks. It reads BELFRY_URL and BELFRY_TOKEN.
import { Injectable, Logger, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { BelfryModule, ScheduledTask, type TaskContext } from 'belfry/nestjs';

@Injectable()
class Mailer {
  private readonly logger = new Logger(Mailer.name);

  send(subject: string): void {
    this.logger.log(`Sent "${subject}"`);
  }
}

@Injectable()
class Digests {
  constructor(private readonly mailer: Mailer) {}

  @ScheduledTask({ taskId: 'news.digest', cron: '*/2 * * * * *' })
  send(run: TaskContext): void {
    this.mailer.send(`Digest of ${run.scheduledAt.toISOString()}`);
  }
}

@Module({ imports: [BelfryModule.forRoot({ app: 'news' })], providers: [Digests, Mailer] })
class AppModule {}

async function main(): Promise<void> {
  const app = await NestFactory.createApplicationContext(AppModule);
  app.enableShutdownHooks();
}

void main();
