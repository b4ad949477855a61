import { translated } from '../lib/translated';

export const t = translated(
  {
    title: 'Dependencies',
    none: 'No dependencies',
    noneHint: 'Give a task dependsOn, and it runs each time that the tasks it names have succeeded.',
    unregistered: 'Not declared yet',
    noRun: 'No run',
    anyOf: 'After any one',
    truncated: 'Only the nearest tasks are shown.',
    after: (taskIds: string[]) => `After ${taskIds.join(', ')}`,
  },
  {
    title: '依赖关系',
    none: '没有依赖关系',
    noneHint: '为任务设置 dependsOn 后，它会在所依赖的任务成功后运行。',
    unregistered: '尚未声明',
    noRun: '未运行',
    anyOf: '任一成功即可',
    truncated: '仅显示最邻近的任务。',
    after: (taskIds) => `在 ${taskIds.join('、')} 之后`,
  },
);
