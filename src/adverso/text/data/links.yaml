# How a sentence blames a drug for a condition. Model-written, and developed on PHEE's training and development parts.
#
# Patterns are regular expressions over a sentence in lower case, with single spaces and half-width punctuation. A list
# of drugs stands as one sign, and so does a list of conditions. <DRUG> and <REACTION> are the two ends of a link, and
# «...» is its cue. <drug> and <condition> are any others, and <settled> is a condition that an earlier rule has
# explained. <near>, <object> and <far> are up to 40, 70 and 110 characters with no drug, open condition or end of a
# clause, and [^<any>] is one such character; <object> has no settled condition either.
# <name> is any of the `words` of that name.

words:
  person: ['patients?', 'pts?', man, men, woman, women, 'males?', 'females?', 'boys?', 'girls?', child, children,
    'infants?', 'adults?', 'adolescents?', 'teenagers?', gentleman, lady, 'subjects?', 'recipients?', 'individuals?',
    'neonates?']
  blamed_on: [due to, d/t, 2/2, secondary to, caused by, induced by, because of, owing to, '(?:un)?related to',
    'attribut(?:ed|able) to', ascribed to, blamed on, 'linked (?:to|with)',
    '(?:associated|in association|in connection) with', '(?:result(?:s|ed|ing)?|arising|stemming) from',
    '(?:result|consequence|complication|manifestation|sequela)s? of',
    '(?:provoked|triggered|precipitated|produced|aggravated|exacerbated|worsened|elicited|brought on|explained) by',
    '(?:side|adverse|toxic|untoward)[ -](?:drug )?(?:effect|reaction|event)s? (?:of|to|from|with)', 'reactions? to',
    'toxicit(?:y|ies) (?:of|from)', complicating, correlated (?:to|with), 'induced (?:with|following|after)']
  causes: ['caus(?:e|es|ed|ing)', 'induc(?:e|es|ed|ing)', '(?:lead|leads|leading|led) to', 'result(?:s|ed|ing)? in',
    '(?:provok|precipitat|produc|aggravat|exacerbat)(?:e|es|ed|ing)', 'trigger(?:s|ed|ing)?',
    'contribut(?:e|es|ed|ing) to', '(?:gave|gives?|giving|made|makes) (?:rise to|him|her|me|them)', responsible for,
    implicated in, complicated by, '(?:associated with|linked (?:to|with)|related to)',
    '(?:increases?d?|raises?) the risk (?:of|for)', 'predisposes? to',
    '(?:side|adverse|toxic)[ -](?:effect|reaction|event)s?(?= (?:includ|such as|like|of|w|are|is)|,? ?<condition>|:)']
  arose: ['develop(?:s|ed|ing)?', 'experienc(?:e|es|ed|ing)', 'suffered(?! from)', became, manifested, exhibited,
    '(?:began|started) (?:to have|having)', 'broke out (?:in|with)', '(?:development|onset|occurrence|appearance) of']
  arose_after: ['develop(?:s|ed|ing)?', 'occur(?:s|red|ring)?', 'appear(?:s|ed|ing)?', 'ar[oi]se', began, emerged,
    ensued, recurred, reappeared, '(?:was|were|been) (?:observed|noted|seen|reported|described)']
  showed: [presented with, presenting with, complained of, noticed, noted, reported, showed, had,
    '(?:admitted|hospitali[sz]ed) (?:with|for)']
  after: [after, following, subsequent to, 'since(?= (?:start|begin|tak|initiat|the (?:start|first)))', upon,
    'within (?:\S+ ){2,4}?of', 'on (?:the \S+ day|day \d+) of', coincid\w+ with,
    'on (?:starting|rechallenge with)']
  during: [during, while, whilst, 'when (?:taking|given|treated|using|receiving|on|s?he (?:takes|took))',
    'in the (?:course|setting) of']
  taking: [treated with, receiving, received, taking, took, given, using, undergoing, exposed to, prescribed,
    started on, 'on', under, 'ingest(?:ed|ing)']
  stopping: ['stop(?:ped|ping)?', 'discontinu(?:ed|ing|ation)', 'withdraw(?:n|al|ing)', cessation, held, holding,
    withheld, 'd/c''?e?d?', 'reduc(?:ed|ing|tion)', switched]
  eased: ['resol(?:ved|ves|ving|ution)', 'improv(?:ed|es|ing|ement)', subsided, disappeared, cleared, abated,
    regressed, recovered, 'relie(?:ved|f)', reversed, 'respon(?:ded|ds|sive|se)', controlled, ceased, settled, better,
    remission, 'normali[sz]ed']
  use: [therapy, treatment, use, administration, infusion, 'injections?', exposure, ingestion, overdose, toxicity,
    intoxication, poisoning, chemotherapy]
  remedy: ['(?:was|were|is|and|\b,) (?:\w+ )?(?:treated|managed|given|started|received|placed)', 'we (?:gave|started)']
  zh_causes: [引起, 所致, 导致, 诱发, 引发, 造成, 致使, '相关性?', '(?<![一大])致']
  zh_arose: [出现, 发生, 并发, 突发, 发现, 继发, 即感, 自觉, 感到]
  zh_eased: [好转, 缓解, 减轻, 消失, 消退, 改善, 控制, 恢复, 痊愈]

# What may stand between two members of a list. A comma alone is weak: it ends a clause as often.
joins: ' ?(?:\)? ?(?:,? ?(?:and/or|and|or|plus|as well as|(?:in combination|combined|together|along) with|&)\b|[/+、]|以及|[及和与或伴]有?|联合|合并)|\() ?(?:(?!(?:then|was|were|is|has|had|s?he|developed|started|given|received|with|after|on|for|to|in|no|not|later)\b)[a-z-]+ ){0,2}(?:[全周]身|严重|轻度)?|[ -]?'
weak_joins: '\)? ?, ?(?:(?:severe|mild|acute|diffuse|generali[sz]ed|oral|intravenous|iv) )?'
# A dose or a remark in brackets, which a list of drugs runs over.
asides: ' ?(?:\([^()]{1,40}\)|\d[\d.,]* ?(?:mg|g|mcg|μg|units?|iu)\b(?:/\w+)*(?: (?:po|iv|daily|bid|tid|qd)\b){0,2}|\d(?:[a-z\d./-]|毫克|克){1,24})'
# After "and X", this shows that X starts a new clause.
new_clause: ' (?:was|is|has been) (?:\w+ly |then )?(?:started|given|added|begun|prescribed|administered|initiated|continued)\b'

# In "due to A and B-induced", these stand before A and after B, which are then no list.
ends_link: '\b(?:to|by|with|from|after|of) \Z'
starts_link: '[ ‐‑–-](?:induced|associated|related)\b(?! (?:by|with|to)\b)'

# No link reaches across these, unless its rule says `across: true`.
breaks: ['\b(?:<eased>|stable|subsiding|persisted|tapered|avoided|fail(?:ed|ure) to|whereas|despite|refractory to|resistant to|prevent\w*|prophyla\w+|instead|until|before|prior to|requir(?:ed|ing)|for which)\b',
  '<zh_eased>', 预防, 防止]

# The link's own assertion, by the first of these that is found. `within` looks from one end of the link to the other,
# `before` at the words that lead up to it, and `after` at those that follow.
assertions:
  - assertion: possible
    within: ['\b(?:cannot|can''t|not) (?:be )?(?:\w+ly )?(?:ruled? out|excluded?)',
      '(?:不能?|未能?|难以?|无法)(?:完全)?(?:排除|除外)', 待排]
    after: [' (?:cannot|can''t|could not|is not|was not) (?:be )?(?:ruled out|excluded)', '.{0,3}(?:不能?(?:排除|除外)|待排)']
  - assertion: absent
    within: ['\b(?:not(?! only| previously| been (?:previously )?(?:reported|described)| uncommon)|never|unrelated|unlikely|neither|no|without(?= <condition>| any| develop)|doubt(?:ful)?)\b',
      'n''t\b', 无关, 不相关, '无明显(?:关|相关)', 不考虑, 排除, 除外, 并非, 不是, '[未不无](?:再|会|见)?(?:<zh_arose>|引起|导致)']
    before: ['\b(?:(?:not|n''t) (?:think|believe|feel)|unlikely|doubt|no (?:evidence|reason to think))(?: that)?(?: \w+){0,2} ',
      不考虑]
    after: [' (?:is|was|seems|seemed) (?:\w+ )?(?:unlikely|ruled out|excluded)', '的?可能性(?:不大|较?小)']
  - assertion: hypothetical
    within: ['\b(?:can|(?:may|might|could)(?! (?:well |also )?(?:have|be (?:due|related|secondary|caused|attribut|respons|the|a\b)))|known to|risks? (?:of|for)|potential to|if|should)\b',
      '(?:可能?会?|易|会)(?:引起|导致|诱发|致|出现|发生)', '[如若](?:果|有|出现|发生)', 风险]
    before: ['\b(?:if|risks? (?:of|for)|(?:watch|monitor|monitored|monitoring) for|to (?:avoid|prevent))(?: \w+){0,3} ',
      '(?:警惕|预防|防止|避免)']
  - assertion: possible
    within: ['\b(?:possibl[ey]|probabl[ey]|likely|presum\w+|suspect\w*|may|might|could|perhaps|potentially|apparently|thought|felt|believed|question\w*|versus|vs)\b',
      '\?', 可能, 考虑, 疑, 或许]
    before: ['\b(?:possibl[ey]|probabl[ey]|likely|presumed|suspect(?:ed)?|whether|query|concern for|suspicion (?:of|for))(?: \w+){0,2} ',
      '\? ?', '(?:考虑|怀疑|疑似|可能)[为是系]?']
    after: [' ?\?', '的?可能']

# In order: the first rule that fits a condition settles it. A rule with one end alone only settles it, and makes no pair.
# `unless` must
# not be found in the link, and `reaction` must be found in the condition's own words. With `typical`, the dictionary must
# know the condition as a reaction, and with `allergy` the drug must be named as an allergy.
rules:
  # A drug that is named, but not as something that the patient took or that could have harmed.
  - pattern: '<DRUG>[ ‐‑–-](?:producing|secreting|resistant|refractory|responsive|dependent|sensitive|naive|deficiency)\b'
  - pattern: '\b(?:despite|(?:refractory|resistant|unresponsive) to|tapering(?: of)?) (?:[\w-]+ ){0,3}<DRUG>(?![ ‐‑–-](?:induced|associated|related))'

  # The cause in the name.
  - pattern: '<DRUG>\)? ?(?:<use>|withdrawal)?[ ‐‑–-]? ?«induced|associated|related|mediated|triggered|provoked|precipitated»(?! (?:by|with|to)\b)(?:(?! (?:in|is|was|for)\b)[^<any><settled>]){0,50}<REACTION>'
  - pattern: '<DRUG>[^,<any>]{0,12}?«<zh_causes>»的?[^,<any>]{0,8}<REACTION>'
  - pattern: '<DRUG>«性»<REACTION>'

  # What a drug is given for, and what the patient had already.
  - pattern: '\b(?<!responsible )(?<!risk )(?<!admitted )(?<!hospitalized )(?:for|against|prn|to (?:prevent|control|relieve|convert)|treat(?:ed|ing)?|managed|controlled|relieved|(?:treatment|management|prevention|prophylaxis|control) of) (?:(?!develop|who|with )[\w-]+ ){0,3}<REACTION>(?! (?:\w+ ){0,2}<blamed_on>)'
  - pattern: '<DRUG>[^<any>]{0,30}?\b(?:was|were|is) (?:\w+ )?«<stopping>» (?:\w+ ){0,3}?(?:due to|because of|secondary to|owing to|d/t|2/2|for|after|given)\b<near><REACTION>'
  - pattern: '\b«<stopping>» (?:[\w-]+ ){0,2}<DRUG> (?:\w+ ){0,3}?(?:due to|because of|secondary to|owing to|d/t|2/2)\b<near><REACTION>'
  - pattern: '<DRUG> «<stopping>» (?:due to|because of|secondary to|d/t|2/2)\b<near><REACTION>'
  - pattern: '<drug>[^<any>]{0,30}? (?:due to|because of|owing to|secondary to|d/t|2/2) (?:[\w-]+ ){0,3}<REACTION>(?! (?:\w+ ){0,2}<blamed_on>)'
  - pattern: '<REACTION> <person>\b'
  - pattern: '因[^,<any>]{0,6}<REACTION>[^<any>]{0,6}«停用|停服|停止使用»<DRUG>'
  - pattern: '(?:因|治疗|预防|患有?|用于)[^,后<any>]{0,3}<REACTION>'

  # The cause in so many words.
  - pattern: '<REACTION><far>\b«<blamed_on>»\b<object><DRUG>'
    unless: '<blamed_on>.*\b(?:<remedy>|withdrawal treated)\b'
  - pattern: '<REACTION>(?:,? (?:(?!and\b|switch|chang|differen|distin|discharg)\w+ ){0,3}?)«from» (?:[\w-]+ ){0,3}<DRUG>'
  - pattern: '<REACTION>,? (?:\w+ ){0,5}?<DRUG>[ ‐‑–-]«induced|related|associated»(?! ?(?:[\w-]+ ){0,3}[<condition><settled>])'
  - pattern: '<REACTION>[^<any>]{0,20}?[与和跟同系为由是因虑][^,<any>]{0,8}<DRUG>[^,<any>]{0,12}?«引起|所致|导致|诱发|造成|有关|相关|无关|不良反应|副作用|副反应|过敏»'
  - pattern: '\b(?:<person> (?:with|who has|suffering from)|history of|known|underlying) (?:[\w-]+ ){0,3}<REACTION>(?! (?:after|following|during|while)\b)'
  - pattern: '<DRUG><far>\b«<causes>»\b(?! by\b)<object><REACTION>'
    unless: '<settled>[^,]* (?:associated with|linked|related to)'
  - pattern: '\b«(?:side|adverse|toxic)[ -](?:effect|reaction|event)s?|complications?|toxicit(?:y|ies)» (?:of|to|from|with|associated with)<near><DRUG><near>(?:\b(?:includ\w+|is|are|was|were|such as)\b|:)<near><REACTION>'
  - pattern: '\b«association|relationship|link|relation|connection» (?:between|of)<near><DRUG><near>\b(?:and|with)\b<near><REACTION>'
  - pattern: '\b«association|relationship|link|relation» (?:between|of)<near><REACTION><near>\b(?:and|with)\b<near><DRUG>'
  - pattern: '<DRUG>的?«不良反应|副作用|副反应|过敏»[^<any>]{0,8}<REACTION>'

  # It eased when the drug was stopped.
  - pattern: '<REACTION><near>\b«<eased>»\b<near>\b<stopping>\b(?: of| the)* <DRUG>'
    across: true
    assertion: possible
  - pattern: '<REACTION><near>\b«<eased>»\b(?: \w+){0,3} (?:after|when|once) (?:the )?<DRUG> (?:\w+ ){0,2}<stopping>\b'
    across: true
    assertion: possible
  - pattern: '\b«<eased>» (?:of|in)<near><REACTION><near>\b<stopping>\b(?: of| the)* <DRUG>'
    across: true
    assertion: possible
  - pattern: '«停用|停服»<DRUG>[^<any>]{0,8}<REACTION>[^,<any>]{0,4}<zh_eased>'
    across: true
    assertion: possible
  - pattern: '<REACTION>(?: (?:has|have|had|was|were|is|\w+ly))* <eased>\b'
  - pattern: '<REACTION>[^,<any>]{0,4}<zh_eased>'

  - pattern: '\b(?:(?:<eased>|reduction) (?:of|in|from)|ongoing|no further) (?:[\w-]+ ){0,2}<REACTION>'

  # It came once the drug was gone.
  - pattern: '停[用服].?<drug>[^,<any>]{0,4}后[^<any>]{0,8}<REACTION>'
  - pattern: '\b<stopping>(?: of| taking| his| her| the)* <drug><near>\b<arose>\b<near><REACTION>'

  # It came after the drug, or with it.
  - pattern: '<REACTION><far>\b«<after>|<during>»\b(?:<near> (?:for|of) (?:[\w/-]+ ){0,2}<settled>)?<object><DRUG>'
    unless: '\b(?:(?:<stopping>|treated|managed|start(?:ed)? on)\b.*(?:after|following|during|while|upon)|(?:after|following|upon) (?:which|that|<stopping>|(?:\w+ ){0,3}off)|<remedy>|the following (?:day|morning|week))\b|(?:<after>|<during>).*, (?:and|but|however|so)\b'
  - pattern: '<DRUG><far>\b«<arose>|(?:was|were) followed by»\b<object><REACTION>'
  - pattern: '<REACTION><far>\b«in|among»<near>\b<person>\b<far>\b<taking>\b<near><DRUG>'
  - pattern: '\b«<arose>»<object><REACTION>(?: (?!that|which)\w+){0,3}? (?:on|with|to|under|taking|receiving) (?:(?!and\b)[\w.-]+ ){0,4}<DRUG>'
    unless: '\b(?:treated|managed|started|placed|put|switched|changed|and)\b[^<condition>]*$'
  - pattern: '<REACTION><near>\b«<arose_after>»(?: \w+){0,2}? (?:with|on|under)\b<near><DRUG>'
  - pattern: '<REACTION> «with|under» (?:[\w-]+ ){0,2}<DRUG> <use>\b'
  - pattern: '<REACTION> «with» (?:the )?(?:\w+ )?(?:use|administration) of <DRUG>'
  - pattern: '\b«<after>|<during>»\b<object><DRUG><far>\b(?:<showed>|progressed to)\b<near><REACTION>'
  - pattern: '\b«induction» of<near><REACTION> (?:by|with)\b<near><DRUG>'
  - pattern: '<REACTION> «to» (?:(?!be\b)[\w-]+ )?<DRUG>'
    reaction: '(?:reactions?|anaphylaxis|hypersensitivity|dermatitis|intolerance|eruption)$'
  - pattern: '<DRUG>« »<REACTION>'
    reaction: '(?:toxicity|hypersensitivity(?: \w+)?|encephalopathy|myopathy|retinopathy|nephropathy|eruption|lung)$'
  - pattern: '<REACTION> «with|by» (?:(?:the|oral|intravenous|iv|high|low|dose)[ -])*<DRUG>'
    typical: true
  - pattern: '<DRUG><far><REACTION> (?:\w+ly |has |have |had |may |can )*«<arose_after>»\b'
  - pattern: '<DRUG>[^<any>]{0,30}?(?:后|期间|过程中|(?<![小同])时(?![轻重好有间]))[^<any>]{0,14}?«<zh_arose>»[^<any>]{0,10}<REACTION>'
    unless: '停[用服药]'
  - pattern: '<DRUG>[^,<any>]{0,8}«后»[^,仍<any>]{0,3}<REACTION>'
  - pattern: '<REACTION>[^,<any>]{0,4}«<zh_arose>»[于在][^,<any>]{0,6}<DRUG>[^,<any>]{0,6}后'
  - pattern: '<DRUG><near>\n(?:within |after |about )?(?:\S+ ){1,3}(?:later|thereafter|afterwards?|into (?:therapy|treatment)),? <near>\b«<arose>»\b<near><REACTION>'
    assertion: possible

  # As an allergy list gives it: "penicillin (rash)".
  - pattern: '<DRUG> ?«[(:–—-]|->» ?(?:[\w-]+ )?<REACTION>'
    allergy: true
