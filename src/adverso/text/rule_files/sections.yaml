# Model-written headings, and the words that decide where a sentence ends. docs/text-rules.md describes the format.
words:
  abbreviation: # a full stop after these never ends a sentence
    - dr | drs | mr | mrs | ms | prof | st | vs | e.g | eg | i.e | ie | cf | approx | fig | figs | incl | esp | susp
    - poss | prob | hx | h/o | r/o | s/p | c/o | b/l | pt | pts | resp | abd | bilat | lt | rt | ca | inj | tab | cap
  final_abbreviation: # ends one only before a capital
    - etc | al | mg | mcg | ml | gm | kg | cm | mm | oz | hr | hrs | min | sec | wk | wks | mo | mos | yr | yrs | y.o
    - p.o | i.v | i.m | s.c | s.l | p.r | b.i.d | t.i.d | q.i.d | q.d | o.d | b.d | q.o.d | q.h.s | h.s | p.r.n | a.c
    - p.c | a.m | p.m | q.a.m | q.p.m | n.p.o | m.d | u.s | tabs | caps | sp | spp | staph | strep | neg | pos | jr
    - jan | feb | mar | apr | jun | jul | aug | sep | sept | oct | nov | dec | q.4h | q.6h | q.8h | q.12h | d.c
  answer: yes | no | none | denied | denies | negative | absent | present | nil | y | n | 无 | 有 | 是 | 否 | 否认
  nothing: # a section that says only this, on its heading's line, has no effect on the lines below
    - none | nil | none known | nil known | nkda | nka | no known allergies | no known drug allergies | denies | denied
    - negative | noncontributory | non-contributory | unremarkable | 无 | 否认 | 无特殊
  open: # a line that ends in one of these goes on
    - a | an | the | and | or | nor | of | for | to | with | without | in | on | at | by | from | as | if | that | but
    - no | not | any | is | are | was | were | be | been | has | have | had | denies | denied | deny | denying | his
    - her | their | your | new | possible | probable | suspected | rule | known | including | due | after | since
    - taking | takes | given | started | received | receiving | using | previous | prior | recent | such
  open_chinese: 无 | 否认 | 未见 | 及 | 或 | 和 | 与 | 伴 | 对 | 有 | 出现 | 排除 | 除外 | 考虑 | 明显
  continuing: # a line that starts with one of these, in lower case, continues the last
    - and | or | nor | of | to | was | were | is | are | has | have | had | out | that | which | 、 | 或 | 及 | 等
  subject: he | she | the | patient | pt | there | they | we | i # even a short line that starts so is prose

sections:
  allergies:
    means: {allergy: drug, historical: condition}
    headings:
      - (known|) (drug|medication|medicine|med|food|environmental|other|) (allergy|allergies) (list|history|status|)
      - allergies (and|/|&) (adverse reactions|adverse drug reactions|adrs|adr|intolerances|sensitivities|reactions)
      - allergies to (medications|medicines|drugs) | (drug|medication|) (intolerances|sensitivities) | allergic history
      - allergen | allergens | (药物|食物|药物食物|食物药物|食物及药物|药物及食物|既往|)过敏史 | 过敏药物 | 过敏原 | 药物过敏
  family_history:
    means: {other: [condition, drug, procedure]}
    headings:
      - (family|fam|familial) (medical|psychiatric|) (history|hx) | fh | fhx | f/h | 家族史 | 家族病史 | 家族遗传史
  past_history:
    means: {historical: [condition, procedure]}
    headings:
      - (past|prior|previous) (medical|surgical|psychiatric|medical and surgical|medical/surgical|) (history|hx)
      - (medical|surgical) (history|hx) | pmh | pmhx | psh | pshx | pmh/psh | (past|prior|previous) (surgeries|illnesses)
      - 既往史 | 既往病史 | 过去史 | 手术史 | 手术外伤史
  warnings:
    means: {hypothetical: condition}
    headings:
      - (return|) precautions | warnings | warnings and precautions | (warning|danger) signs | reasons to (return|call)
      - when to (call|return|seek help|seek care|call the doctor|call your doctor) | risks | risks and benefits
      - (possible|potential|common) (side effects|adverse effects|complications) | side effects to watch for
      - contraindications | 注意事项 | 出院注意事项 | 警告 | 禁忌 | 禁忌症 | 禁忌证 | 风险告知 | 可能的不良反应
  instructions:
    means: {hypothetical: condition}
    headings:
      - (discharge|patient|follow-up|followup|home|aftercare|) instructions | patient (education|advice) | advice
      - 出院医嘱 | 出院指导 | 健康教育 | 健康宣教 | 用药指导
  chief_complaint:
    headings: (chief|presenting) (complaint|complaints) | cc | reason for (visit|admission|consultation|referral) | 主诉
  present_illness:
    headings:
      - history of (the|) (present|presenting) (illness|complaint) | hpi | present illness | subjective | history
      - (interval|clinical|brief) history | case (presentation|report|description|history) | 现病史 | 入院情况 | 病例特点
  social_history:
    headings:
      - (social|personal) (history|hx) | sh | shx | social | habits | (family and social|social and family) history
      - (family/social|social/family) history | 个人史 | 婚育史 | 月经史 | 婚姻史 | 生育史 | 月经婚育史
  medications:
    headings:
      - (current|home|discharge|admission|outpatient|inpatient|active|regular|) (medications|medication|meds|medicines)
      - (medications|meds) (on|at) (admission|discharge|home) | medication (list|history) | drug history | rx
      - 用药 | 用药史 | 目前用药 | 当前用药 | 用药情况 | 出院带药 | 医嘱
  review_of_systems:
    headings: review of (systems|symptoms) | ros | systems review | 系统回顾
  examination:
    headings:
      - (physical|clinical|) (examination|exam) | pe | o/e | objective | vitals | vital signs
      - 体格检查 | 查体 | 入院查体 | 专科检查 | 专科情况
  results:
    headings:
      - labs | laboratory (data|results|studies|findings|) | (pertinent|lab|) results | investigations | imaging
      - findings | studies | pathology | microbiology | 辅助检查 | 实验室检查 | 影像学检查 | 检查所见
  procedures:
    headings: (procedure|procedures|operation|operations) (performed|) | 手术名称 | 手术经过
  hospital_course:
    headings: (brief|) (hospital|clinical|ed|emergency department) course | 诊疗经过 | 治疗经过 | 住院经过 | 病程记录 | 出院情况
  adverse_reactions:
    headings: adverse (drug|) (reactions|reaction|events|event|effects) | side effects | complications | (药物|药品|)不良反应
  assessment:
    headings:
      - assessment | impression | impressions | (assessment|impression) (and|&|/) plan | a/p | a&p | problem list
      - (final|discharge|admission|admitting|principal|primary|secondary|preoperative|postoperative|) (diagnosis|diagnoses)
      - active problems | summary | discussion | conclusion | conclusions | (初步|入院|出院|临床|最后|)诊断 | 印象 | 评估
  differential:
    means: {possible: condition}
    headings: differential (diagnosis|diagnoses|) | ddx | 鉴别诊断
  plan:
    headings:
      - plan | treatment (plan|) | recommendations | disposition | follow-up | followup | 诊疗计划 | 治疗计划 | 处理 | 处理意见
