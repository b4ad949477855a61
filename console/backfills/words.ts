import { plural, translated } from '../lib/translated';

export const t = translated(
  {
    create: 'Backfill',
    start: 'Start',
    range: 'Range',
    progress: 'Progress',
    started: 'Started',
    states: { running: 'Running', finished: 'Finished', cancelled: 'Cancelled' },
    counts: (succeeded: number, failed: number, total: number) =>
      `${succeeded} succeeded and ${failed} failed, of ${total}`,
    willRun: (slots: number, excluded: number) =>
      `${plural(slots, 'slot')} will run, one after another.${excluded > 0 ? ` The calendar leaves out ${excluded} more.` : ''}`,
    bounds: 'The start is included, and the end is not.',
    stopped: 'No more of its slots will run.',
    none: 'No backfills',
    noneHint: 'A backfill runs each slot of a past range again, in order, such as after a bug is mended.',
  },
  {
    create: '补跑',
    start: '开始',
    range: '时间范围',
    progress: '进度',
    started: '开始于',
    states: { running: '进行中', finished: '已完成', cancelled: '已取消' },
    counts: (succeeded, failed, total) => `共 ${total} 次，成功 ${succeeded}，失败 ${failed}`,
    willRun: (slots, excluded) => `将依次运行 ${slots} 次。${excluded > 0 ? `另有 ${excluded} 次被日历排除。` : ''}`,
    bounds: '包含开始时间，不包含结束时间。',
    stopped: '剩余部分不再运行。',
    none: '没有补跑记录',
    noneHint: '补跑会按顺序重新运行过去一段时间内的每次计划，例如在修复缺陷之后。',
  },
);
