# Pools traffic judgments into one small graph: parties go by role, and vehicles by who drives or owns them.
types:
  自然人主体: {identity: role, roles: [原告, 被告, 被害人]}
  非自然人主体: {identity: role, roles: [被告单位]}
  机动车: {identity: role, via: [驾驶, 所有, 搭乘]}
  非机动车: {identity: role, via: [驾驶, 所有, 搭乘]}
  # However a judgment words these, each is one node.
  一般人身损害: type
  伤残: type
  死亡: type
  违反道路交通信号灯: type
  饮酒后驾驶: type
  醉酒驾驶: type
  超速: type
  违法变更车道: type
  未取得驾驶资格: type
  超载: type
  不避让行人: type
  行人未走人行横道或过街设施: type
  其他违法行为: type

aliases:
  交强险: [机动车交通事故责任强制保险, 强制保险]
  商业三者险: [商业第三者责任险, 第三者责任险]
  全部责任: [全责]
  无责任: [不负责任]

same: [指代]
symmetric: [发生事故]
