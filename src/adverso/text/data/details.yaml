# The words around a drug that say how it is given. Model-written. Entries are regular expressions over text in lower
# case, with single spaces and half-width signs.

units:
  mg: ['mgs?', 'milligrams?', 毫克]
  g: [g, 'gms?', 'grams?', 克]
  ug: [mcg, ug, μg, 'micrograms?', 微克]
  ng: [ng]
  mL: [ml, cc, 'millilit(?:er|re)s?', 毫升]
  IU: [iu, 'international units?', 国际单位]
  U: [u, 'units?', 单位]
  mEq: [meq]
  mmol: [mmol]
# These are the dose only where no amount is given.
counted_units:
  tablet: ['tablets?', 'tabs?', 'pills?', 片]
  capsule: ['capsules?', 'caps?', 粒]
  puff: ['puffs?', 喷, 揿]
  drop: ['drops?', '滴(?![注入])']
per:
  kg: [kg, kilogram, 公斤]
  m2: ['m\^?\(?2\)?']
  day: [day, d, '24 ?h', 日, 天]
  week: [week, wk, 周]
  hr: [hour, hr, h, 小时]
  min: [minute, min]
numbers: {half: 0.5, one: 1, two: 2, three: 3, four: 4, 半: 0.5, 一: 1, 两: 2, 二: 2, 三: 3, 四: 4}
multipliers: {million: 1000000, 万: 10000}

# The names are those of a store's routes.
routes:
  oral: ['p\.? ?o\.?', by mouth, 'oral(?:ly)?', per os, 口服, 顿服]
  intravenous: ['i\.?v\.?(?:pb|p|gtt)?', 'intravenous(?:ly)?', '静脉(?:滴注|注射|推注|输注|泵入|点滴)?', '静[滴注推点]']
  subcutaneous: ['s\.?[cq]\.?', 'sub-?(?:q|cut?)', 'subcutaneous(?:ly)?', '皮下(?:注射)?']
  intramuscular: ['i\.?m\.?', 'intramuscular(?:ly)?', '肌[肉内]注射', 肌注]
  topical: ['topical(?:ly)?', '外[用涂敷]']
  transdermal: ['transdermal(?:ly)?', patch, 透皮]
  rectal: ['p\.?r\.?', per rectum, 'rectal(?:ly)?', 纳肛, 直肠给药]
  sublingual: ['s\.?l\.?', 'sublingual(?:ly)?', '舌下(?:含服)?']
  inhalation: [inh, 'inhal(?:ed|er|ation)', 'nebuli[sz](?:ed|er)', 'nebs?', '雾化(?:吸入)?', 吸入]
  nasal: ['(?:intra-?)?nasal(?:ly)?', 滴鼻, 喷鼻]
  ophthalmic: [ophthalmic, 'eye drops?', '滴眼液?']
  otic: [otic, 'ear drops?', '滴耳液?']
  vaginal: ['(?:intra)?vaginal(?:ly)?', 阴道给药]
  nasogastric: [nasogastric, '(?:via|per|by) ngt?', 鼻饲]
  intrathecal: ['intrathecal(?:ly)?', '鞘内(?:注射)?', 鞘注]

# The first that fits is taken. "Every 6 hours", "q6h" and "每6小时" are read for any number, by `interval`.
frequencies:
  twice daily: ['b\.?i\.?d\.?', bd, '(?:twice|(?:two|2) ?(?:times|x))<a_day>', '[每一][日天][2两二]次', '[2两]次/[日天d]',
    '早晚各[1一]次']
  three times daily: ['t\.?i\.?d\.?', tds, '(?:thrice|(?:three|3) ?(?:times|x))<a_day>', '[每一][日天][3三]次',
    '[3三]次/[日天d]']
  four times daily: ['q\.?i\.?d\.?', qds, '(?:four|4) ?(?:times|x)<a_day>', '[每一][日天][4四]次', '[4四]次/[日天d]']
  every other day: ['q\.?o\.?d\.?', every other day, on alternate days, '隔[日天](?:[1一]次)?']
  at night: ['q?\.? ?h\.?s\.?', qn, nightly, nocte, 'at (?:bedtime|night)', 'every (?:night|evening)', '每晚(?:[1一]次)?',
    睡前]
  daily: ['q\.? ?d(?:ay|aily)?\.?', 'q\.? ?a\.?m\.?', 'once<a_day>', daily, '(?:every|each) (?:day|morning)',
    '(?:a|per) day', '[每一][日天][1一]次', '[1一]次/[日天d]', '每[日天](?![\d五六])']
  twice weekly: [biw, 'twice (?:a week|per week|weekly)', '每周[2两二]次']
  three times weekly: [tiw, '(?:three|3) times (?:a week|per week|weekly)', '每周[3三]次']
  weekly: ['qw(?:k|eek)?', '(?:once )?weekly', 'once (?:a|per) week', every week, '每周(?:[1一]次|(?![\d四五六]))']
  monthly: ['(?:once )?monthly', once a month, every month, '每月[1一]次']
  once: ['once(?! (?:the|s?he|it|again|more|every)\b)', '(?:as )?a single dose', stat]
a_day: '(?:[ -]daily| (?:a|per|each) day|/d(?:ay)?)'
as_needed: ['p\.?r\.?n\.?', '(?:as|when|if) (?:needed|required|necessary)', 必要时, 按需]
interval: '(?:q\.? ?|every |每)(?P<every>\d{1,2}(?: ?(?:-|to) ?\d{1,2})?|two|three|four|six|eight|twelve) ?(?P<period>h(?:ours?|rs?)?|d(?:ays?)?|w(?:eeks?|ks?)?|months?|小时|天|周)\.?(?:[1一]次)?'
interval_words: {two: 2, three: 3, four: 4, six: 6, eight: 8, twelve: 12}
periods: {h: hours, d: days, w: weeks, m: months, 小: hours, 天: days, 周: weeks}

# What may stand between a drug and its details, after it and before it.
fillers_after: [was, were, is, been, has, had, then, at, a, an, the, of, in, as, by, via, to, with, 'doses?', dosage,
  dosed, total, given, administered, started, initiated, empirically, prescribed, taken, take, continued, therapy, treatment,
  infusion, 'injections?', bolus, drip, 'tablets?', 'tabs?', 'capsules?', cream, ointment, solution, suspension,
  spray, hcl, hydrochloride, sodium, sulfate, succinate, tartrate, er, xr, xl, sr, ec,
  '(?:extended|sustained)[ -]release', '\([a-z -]{3,25}\)(?= ?\d)', '(?:肠溶|缓释|控释|分散)?(?:片|胶囊)', 注射液, 颗粒, 针, 每次, 一次,
  剂量, 治疗]
fillers_before: [of, 'doses?', 'infusions?', 'injections?', administration, administered, bolus,
  '(?:high|low)[ -]dose', 给予, '予以?', 的]

stopped_before: ['(?:stop(?:ped|ping)?|discontinu(?:e|ed|ing|ation)|d/c(?:''?e?d)?|dc''?e?d|held|hold(?:ing)?|withh[eo]ld(?:ing)?|withdr[ae]w(?:al|ing)?|cessation|ceased?|quit|(?:taken|weaned|tapered|came) off|(?:switched|changed) from|no longer (?:on|takes|taking))(?: (?:of|the|his|her|their|all|both|home|taking|using|oral|iv|intravenous))*:? ?',
  '(?:停用|停服|停止(?:使用|服用|输注|静滴|口服)?|暂停|停)了?']
stopped_after: ['(?:\)|,| ?[:(-])? ?(?:(?:therapy|treatment|infusion|which|was|were|is|are|has|have|had|been|being|to be|then|therefore|thus|also|now|later|all|both|\w+ly) )*(?:stopped|discontinued|withdrawn|withheld|held|on hold|ceased|suspended|interrupted|d/c''?e?d|dc''?e?d|(?:switched|changed) to|replaced (?:by|with)|(?:tapered|weaned) off)\b(?! (?:the|his|her)\b)',
  ' (?:discontinuation|cessation)\b', ',?(?:现?已经?|予以?|后)停(?:用|服|药)?(?=$|[,。;])', '停[用药](?=$|[,。;后])']
not_stopped: ['\bif\b[^;]*', '\b(?:not|never|without|no need to|consider(?:ing)?|may|might|could|would|should|if|before|avoid|against|refused to)(?: \w+){0,2} ',
  'n''t ', '(?:[未不勿无]|考虑|避免|必要时)[^,]{0,4}']
# After the last drug of a list, these show that it has a clause of its own.
goes_on: ' (?:was|were|is|are) (?:\w+ )?(?:started|given|added|begun|prescribed|administered|initiated|continued)\b'
singular: '\b(?:was|is|has)\b'
