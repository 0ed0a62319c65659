// The words that no code may contain. They are offensive, which is why they are here. Adding or removing one
// only changes which codes are skipped.
#include "common/ids/word_filter.h"

namespace idlease {

const std::string_view kBuiltInWords =
    // Routes that a site is likely to have beside its short links.
    "about account admin api assets auth billing blog callback config console contact create css dashboard "
    "debug delete docs download edit error faq favicon feed graphql health help home images index links "
    "livez login logout metrics null oauth ping pricing privacy profile public readyz register robots root "
    "rss search settings signin signup sitemap static stats status support terms test undefined upload user "
    "webhook www "
    // English.
    "anal anus arse ass balls ballsack bastard bdsm beaner bellend bestial biatch bimbo bitch blowjob "
    "bollock bondage boner boob bugger bukkake butt chink choad clit cock coon cooter crap cum cunt dago "
    "damn darkie dick dildo dong douche dyke ejacul erotic fag fanny fart feck felch fellat fetish fisting "
    "fuck fuk fux gangbang genital gimp gook gringo handjob hentai hitler homo honky hooker horny hump "
    "idiot incest jap jerk jihad jism jizz kike kill kinky kkk knob kraut labia lesbo masturb midget milf "
    "minge molest moron muff murder naked nazi negro nigg nipple nonce nude nutsack orgasm orgy paedo paki "
    "panty pecker pedo penis perv phuck pimp piss poof poon poop porn prick pube pubic pussy queef queer "
    "quim raghead rape rapist rectum redskin retard rimjob schlong scrot semen sex shag shemale shit skank "
    "slag slave slut smegma smut snatch sodom spastic spaz sperm spic spunk stfu suck suicide terror "
    "testicle tit tosser tranny turd twat twink vagina vulva wank wetback whore wog wop wtf xxx "
    // The same, as people disguise them.
    "4n4l 4nal an4l 4nus a55 azz b00b b0ob bo0b b1tch btch b0ner c0ck cok c00n cl1t cnut cvnt d1ck dik "
    "d1ld0 dild0 f4g fck fcuk fuq fvck h0mo hom0 j1zz k1ke n1gg n4zi naz1 p0rn pr0n p1ss p3nis pen1s pu55y "
    "r4pe rap3 s3x 5ex sh1t 5hit 5h1t s1ut 5lut t1t tw4t w4nk wh0re "
    // Spanish and Portuguese.
    "bicha boceta bosta buceta cabron cacete cagar caralho carajo chinga chupa cojon culero culo foda foder "
    "follar gilipoll joder mamada marica maricon merda mierda pendej pinche piroca polla porra punheta puta "
    "puto verga viado xoxota zorra "
    // French and Italian.
    "baise batard bordel branle cazzo chatte chier coglion connard connasse couille cornuto encule figa "
    "foutre frocio gouine merde minchia negre nichon nique pompino putain pute puttana salaud salope sborra "
    "stronz troia vaffan "
    // German, Dutch and the Nordic languages.
    "arsch bumsen fick fitta flikker fotze hoer hure kacke kanake kanker klootzak knull kut mongool muschi "
    "neger neuk nutte paska perkele pimmel scheiss schlampe schwanz schwucht vittu wichs "
    // Other languages, in Latin letters.
    "amcik bakchod behenchod bhosd blyad blyat chod chuj chutiya dupa ebat gaand harami jebac kontol kuni "
    "kurva kurwa lund malaka manko memek mudak ngentot orospu pidor pierdol pizda randi sharmut siktir suka "
    "tangina yarrak zalupa";

}  // namespace idlease
