# Model-written Chinese cues. docs/text-rules.md describes the format.
words:
  allergy_term: 过敏
  closing: 的 | 但 | 故 | 予

relatives:
  MTH: 母亲 | 其母 | 妈妈
  FTH: 父亲 | 其父 | 爸爸
  PRN: 父母 | 双亲
  SIS: 姐姐 | 妹妹 | 姐妹 | 其姐 | 其妹
  BRO: 哥哥 | 弟弟 | 兄弟 | 其兄 | 其弟 | 兄长
  SIB: 兄弟姐妹 | 同胞
  SON: 儿子 | 其子
  DAU: 女儿 | 其女
  PGRMTH: 祖母 | 奶奶
  PGRFTH: 祖父 | 爷爷
  MGRMTH: 外祖母 | 外婆 | 姥姥
  MGRFTH: 外祖父 | 外公 | 姥爷
  AUNT: 姑姑 | 姑妈 | 姨妈
  UNCLE: 叔叔 | 伯父 | 舅舅
  WIFE: 妻子 | 其妻
  HUSB: 丈夫
  SPS: 配偶 | 爱人
  FAMMEMB: 家族中 | 家族成员 | 家族内 | 家中有人 | 亲属

ignore: # words that hold a cue's characters, and phrases that deny something else
  - 无(菌|痛性|创|力|效|法|意识|症状|精|脉性|功能|名|氧|水|机|色|味|论|关|需|须|数|奈|误|汗症|张力|回声|先兆性|黄疸型|结石性)
  - 无(明显|任何|明确|特殊|)(诱因|原因) | (无|未见|未|没有)(明显|显著|)(好转|缓解|改善|变化|加重|减轻|消退|增大|缩小|进展)
  - 毫无疑问 | 无疑 | 不(仅|但|明原因|适|规则|典型|稳定) | 未(分化|成熟|愈|控制) | 如(下|上|前|常|期|此|图|厕) | 例如 | 比如 | 自如 | 不如
  - (抗|出现|后出现|发生|引起)过敏 | 若干 | 尽可能 | 过敏(性|原|反应|试验|样) | (现|个人|婚育|月经)(病|)史 | 病史(特点|摘要) | 疑难 | (出|发|表|呈)现 | 缺如 | 预防接种
  - (由|随|据|与|向|告知)(其|)<relative> | <relative>(代诉|代述|诉|发现|陪同|送|述) | 其子宫 | 胎儿子宫

cues:
  - {joins: or, phrases: 、 | 或 | 或者}
  - {joins: and, phrases: 及 | 和 | 与 | 以及}

  # Absent
  - means: absent
    phrases:
      - 无 | 没有 | 否认 | (无|否认|没有)(有|患有|出现|伴有|明显) | (未|从未|未曾|没|尚未|暂未)(服|服用|使用|用|用过|应用|予|给予|予以|行|做|接受|进行|口服)
  - means: absent
    kinds: condition
    phrases:
      - (未|从未|未曾|未再|没|并未|尚未)(见|诉|述|现|出现|发生|发现|有|伴|伴有|感|觉|患|患过|引起|提示|闻及|触及|扪及|及|查见|探及|检出|见到|观察到|再发)
      - 不伴 | 不伴有 | 不存在 | 不考虑 | 不支持 | 不是 | 并非 | (已|可|可以|基本|)排除 | (已|可|可以)除外
  - {means: absent, stands: just_before, kinds: condition, phrases: 未再}
  - {means: absent, stands: prefix, kinds: condition, phrases: 不 | 非 | 未}
  - {means: absent, stands: just_before, kinds: [drug, procedure], phrases: 拒绝}
  - means: absent
    stands: after
    kinds: condition
    phrases: 阴性 | (已|可|可以|基本)(排除|除外) | 未(见|出现|发生|再发|再出现|再发作|引出|触及|闻及|发现) | 不存在 | 不明显
  - {means: absent, stands: after, kinds: [drug, procedure], phrases: 未(用|服|服用|使用|做|行)}
  - {means: absent, stands: answer, phrases: 无 | 否 | 否认 | 没有 | 未见 | 未发现}
  - {means: present, stands: just_after, kinds: [drug, procedure], phrases: 相关 | 所致 | 引起 | (不良|毒副|副)(反应|作用) | 禁忌}
  - {means: present, stands: answer, phrases: 有 | 是 | 阳性}

  # Possible
  - means: possible
    kinds: condition
    phrases:
      - (不|不能|未能|无法|尚不能|难以|不可|不能完全|未|需|待|以|需要)(排除|除外) | 待排 | 考虑 | 考虑为 | 怀疑 | 疑似 | 疑为 | 疑诊 | 可疑 | 疑
      - 可能 | 可能(为|是|有|存在) | 拟诊 | 倾向于 | 是否 | 有无
  - means: possible
    stands: after
    kinds: condition
    phrases: 可能 | 可能(性大|性较大|性小|大) | 待(排|排除|除外|定|诊) | (不|不能|未能|无法|尚不能|难以|不能完全|未)(排除|除外) | 可疑

  # Hypothetical
  - means: hypothetical
    phrases: (如|若|如果|一旦|假如|倘若)(有|出现|发生|再发|再次出现) | 若 | 如果 | 一旦 | 假如 | 必要时
  - means: hypothetical
    kinds: condition
    phrases:
      - 警惕 | 谨防 | 预防 | 防止 | 以防 | 以免 | 避免 | (注意|观察|监测|注意观察)(有无|是否) | 注意 | (可|可能|可能会|易)(引起|导致|出现|发生|致|诱发)
  - {means: hypothetical, stands: just_before, kinds: condition, phrases: 如}
  - {means: hypothetical, stands: just_before, kinds: [drug, procedure], phrases: 拟行 | 拟予 | 择期行 | 建议行 | 避免使用 | 禁用}
  - {means: hypothetical, stands: after, kinds: condition, phrases: 风险 | 的风险}

  # Historical
  - {means: historical, phrases: 既往 | 既往有 | 曾 | 曾有 | 曾经 | 曾患 | 以往 | 年前 | 幼时 | 幼年}
  - {means: historical, stands: just_before, phrases: 陈旧性 | 陈旧}
  - {means: historical, stands: after, phrases: 病史 | 史}
  - {means: historical, stands: just_after, phrases: 术后}

  # Someone else
  - {means: other, phrases: <relative> | 家族史}
  - {means: other, stands: after, phrases: 家族史 | 家族(病|遗传|遗传病)史}

  # Allergy
  - {means: allergy, stands: after, kinds: drug, phrases: 过敏 | 过敏史 | 不耐受 | 皮试阳性 | 皮试(+)}
  - {means: [absent, allergy], stands: after, kinds: drug, phrases: (不|无|没有|否认)过敏 | 无过敏史}
  - {means: [absent, allergy], kinds: drug, phrases: 无过敏 | 无过敏史}
  - {means: absent, kinds: condition, phrases: (无|没有|否认)过敏 | 无过敏史}
  - {means: allergy, kinds: drug, phrases: 过敏药物(为|有|是)}

  # Where scopes end
  - ends: [absent, possible, hypothetical, historical, allergy, present]
    phrases: 但 | 但是 | 然而 | 不过 | 却 | 故 | 遂 | 因此 | 所以
  - {ends: [absent, possible], phrases: 仍 | 仍有 | 仅 | 仅有 | 伴 | 伴有 | 而 | 因 | 由于 | 后出现 | 提示 | 诊断为}
  - {ends: historical, phrases: 现 | 目前 | 今 | 今日 | 本次 | 此次 | 近日, lifts: historical}
  - {ends: other, phrases: 患者 | 本人 | 患儿 | 病人}
  - {ends: [absent, hypothetical], kinds: [drug, procedure], phrases: 予 | 给予 | 继续 | 服用 | 使用 | 口服 | 停用 | 加用}
  - {ends: allergy, lifts: allergy, phrases: 予 | 给予 | 改用 | 换用 | 改为 | 现服 | 目前服用 | 长期服用 | 可耐受}
  - {lifts: hypothetical, phrases: 治疗 | 控制 | 诊断为}
  - {ends: [absent, possible, hypothetical, historical, allergy, present], phrases: ¦} # a comma that parts two clauses
