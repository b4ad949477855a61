import { translated } from '../lib/translated';

export const t = translated(
  {
    title: 'Audit',
    when: 'When',
    who: 'Who',
    what: 'What',
    change: 'Change',
    actor: 'User or token name',
    target: 'Task id or other name',
    actorKinds: { user: 'User', token: 'Token', code: 'Deploy', host: 'Host' },
    none: 'No changes',
    noneHint: 'Every change that a person, a token or a deploy makes is listed here.',
  },
  {
    title: '审计',
    when: '时间',
    who: '操作者',
    what: '操作',
    change: '变更内容',
    actor: '用户或令牌名称',
    target: '任务 ID 或其他名称',
    actorKinds: { user: '用户', token: '令牌', code: '部署', host: '主机' },
    none: '没有变更记录',
    noneHint: '用户、令牌或部署所做的每次变更都会列在这里。',
  },
);
