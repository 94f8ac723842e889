//! Predictions and reviews from facts laid out by hand, for what a simulated account cannot stage.

use serde_json::json;

use super::*;
use crate::stack::{Details, Listed, NESTED_STACK, Output, Parameter, StackId, Status, Summary};
use crate::template::{Location, Template};

const HASH: &str = "https://b.s3.amazonaws.com/0123456789abcdef0123456789abcdef.json";

fn arn(name: &str) -> StackId {
    StackId::new(&format!("arn:aws:cloudformation:eu-west-1:111122223333:stack/{name}/1"))
}

fn settings(pairs: &[(&str, &str)]) -> Vec<Parameter> {
    let setting = |(key, value): &(&str, &str)| {
        let (value, resolved) =
            value.split_once(" = ").map_or((*value, None), |(name, value)| (name, Some(value.into())));
        Parameter { key: (*key).into(), value: value.into(), resolved }
    };
    pairs.iter().map(setting).collect()
}

/// Deployed stacks by name, `app` being the root, and whatever else a review may ask for.
#[derive(Default)]
struct Account {
    stacks: Vec<(Details, String)>,
    files: Vec<(&'static str, String)>,
    pages: Vec<Page>,
}

impl Account {
    fn with(mut self, name: &str, template: &str, parameters: &[(&str, &str)], outputs: &[(&str, &str)]) -> Self {
        let (id, changed_at) = (arn(name), Default::default());
        let output = |(key, value): &(&str, &str)| Output {
            key: (*key).into(),
            value: (*value).into(),
            description: None,
            export: None,
        };
        let details = Details {
            summary: Summary { id, status: Status::CreateComplete, reason: None, changed_at, parent: None, root: None },
            description: None,
            outputs: outputs.iter().map(output).collect(),
            parameters: settings(parameters),
            tags: Vec::new(),
            capabilities: Vec::new(),
            notification_arns: Vec::new(),
            role_arn: None,
            termination_protection: false,
            express: false,
        };
        self.stacks.push((details, template.to_owned()));
        self
    }

    fn answer(&self, need: &Need) -> Option<Fact> {
        let stack = |id: &StackId| self.stacks.iter().find(|(stack, _)| stack.summary.id == *id);
        let template = |text: &str| Fact::Template(Box::new(Template::parse("t", text).unwrap()));
        let file = |name: &str| Some(template(&self.files.iter().find(|file| file.0 == name)?.1));
        Some(match need {
            Need::Stack(id) => Fact::Stack(Box::new(stack(id)?.0.clone())),
            Need::Template(_, Stage::Proposed(id)) => file(id)?,
            Need::Template(id, _) => template(&stack(id)?.1),
            Need::Source(location) => file(&location.to_string())?,
            Need::Resources(id) => {
                let deployed = Template::parse("t", &stack(id)?.1).unwrap();
                let held =
                    deployed.resources().filter(|resource| resource.body["Metadata"] != "absent").map(|resource| {
                        Listed {
                            logical_id: resource.logical_id.into(),
                            physical_id: Some(match resource.resource_type {
                                NESTED_STACK => arn(resource.logical_id).as_str().into(),
                                _ => format!("{}-id", resource.logical_id).into(),
                            }),
                            resource_type: resource.resource_type.into(),
                            status: None,
                            reason: None,
                        }
                    });
                Fact::Resources(held.collect())
            }
            Need::Schema(name) if name != "Private" => {
                let schema = json!({"createOnlyProperties": ["/properties/Name"], "conditionalCreateOnlyProperties": ["/properties/Engine"]});
                Fact::Schema(Schema::parse(&schema.to_string()).unwrap())
            }
            Need::Page { change_set, .. } => {
                Fact::Page(Box::new(self.pages.iter().find(|page| page.change_set.id == *change_set)?.clone()))
            }
            _ => return None,
        })
    }

    /// Every review on the way to the complete one.
    fn settle(&self, build: impl Fn(&Facts) -> Review) -> Vec<Review> {
        let (mut facts, mut reviews) = (Facts::default(), Vec::new());
        loop {
            reviews.push(build(&facts));
            let needs = facts.take_needs();
            assert_eq!(reviews.last().unwrap().complete, needs.is_empty());
            if needs.is_empty() {
                return reviews;
            }
            needs
                .into_iter()
                .for_each(|need| facts.learn(need.clone(), self.answer(&need).ok_or("Denied.".to_owned())));
        }
    }

    fn predict(&self, template: &str, parameters: &[&str]) -> Review {
        let (stack, previous) = &self.stacks[0];
        let [previous, template] = [previous.as_str(), template].map(|text| Template::parse("t", text).unwrap());
        let mut given = Given::default();
        parameters.iter().for_each(|pair| given.add_parameter(pair).unwrap());
        let question = Question {
            stack_name: "app",
            region: "eu-west-1",
            arn: Some(stack.summary.id.as_str()),
            deployed: Some((stack, &previous)),
            template: &template,
            location: Some(&Location::new("app.yaml")),
            choices: &choose(&template, &stack.parameters, &given).unwrap(),
            tags: &[],
        };
        self.settle(|facts| predict(facts, &question).unwrap()).pop().unwrap()
    }
}

fn app(template: &str, parameters: &[(&str, &str)]) -> Account {
    Account::default().with("app", template, parameters, &[])
}

fn verdicts(review: &Review) -> Vec<String> {
    let verdict = |change: &Change| match change.replacement {
        Some(Replacement::True) => "replace".to_owned(),
        Some(Replacement::Conditional) => "may replace".to_owned(),
        _ if change.is_unseen() => "unseen".to_owned(),
        _ => format!("{:?}", change.action),
    };
    review.changes.iter().map(|change| format!("{} {}", change.path, verdict(change))).collect()
}

#[test]
fn carries_a_replacement_to_dependants_and_outputs() {
    let template = "
Parameters: {Name: {Type: String}}
Resources:
  BySub: {Type: T, Properties: {Name: !Sub '${ByRef.Arn}/x'}}
  ByRef: {Type: T, Properties: {Name: !Ref Db}}
  InPlace: {Type: T, Properties: {Size: !GetAtt Db.Port}}
  Maybe: {Type: T, Properties: {Engine: !Ref Db}}
  AfterMaybe: {Type: T, Properties: {Name: !Ref Maybe}}
  ByArn: {Type: T, Properties: {Name: !GetAtt InPlace.Arn, Engine: !Ref InPlace}}
  ByVersion: {Type: T, Properties: {Size: !GetAtt InPlace.LatestVersion}}
  Waits: {Type: T, DependsOn: Db}
  Db: {Type: T, UpdateReplacePolicy: Retain, Properties: {Name: !Ref Name}}
Outputs: {Db: {Value: !Ref Db}, Same: {Value: !Ref Waits}}";
    let review = app(template, &[("Name", "a")]).predict(template, &["Name=b"]);
    let expected = [
        "AfterMaybe may replace",
        "ByRef replace",
        "BySub replace",
        "ByVersion Modify",
        "Db replace",
        "InPlace Modify",
        "Maybe may replace",
    ];
    assert_eq!(verdicts(&review), expected);
    assert_eq!(review.changes[4].fate, Some(Fate::Retain));
    assert_eq!(review.outputs, [Difference::new("Db", Some(json!("Db-id")), Some(json!("${Db}"))).noting("Db is new")]);
    assert_eq!(review.parameters, [Difference::new("Name", Some(json!("a")), Some(json!("b")))]);
}

#[test]
fn another_spelling_of_the_same_template_changes_nothing() {
    let yaml = "
Resources:
  A: {Type: T, DependsOn: [B, C], Properties: {Name: !Sub '${B.Arn}/${AWS::Region}', Port: 80, Open: True, No: !Ref 'AWS::NoValue'}}
  B: {Type: T, Properties: {}}
  C: {Type: T, Properties: {Name: !Select [0, !GetAZs ''], Engine: !ImportValue x}}";
    let json = json!({"Resources": {
        "C": {"Properties": {"Engine": {"Fn::ImportValue": "x"}, "Name": {"Fn::Select": ["0", {"Fn::GetAZs": ""}]}}, "Type": "T"},
        "B": {"Type": "T"},
        "A": {"Type": "T", "DependsOn": ["C", "B"],
              "Properties": {"Open": true, "Port": "80", "Name": {"Fn::Join": ["/", [{"Fn::GetAtt": "B.Arn"}, "eu-west-1"]]}}},
    }});
    assert_eq!(
        app(yaml, &[]).predict(&json.to_string(), &[]),
        Review { stack_name: "app".into(), complete: true, ..Review::default() }
    );
}

#[test]
fn conditions_and_mappings_add_remove_and_modify() {
    let template = "
Parameters: {Env: {Type: String}}
Mappings: {Sizes: {dev: {Disk: 1}, prod: {Disk: 2}}}
Conditions: {Prod: !Equals [!Ref Env, prod], Dev: !Not [!Condition Prod]}
Resources:
  Replica: {Type: T, Condition: Prod, Metadata: absent}
  Sandbox: {Type: T, Condition: Dev, DeletionPolicy: !If [Dev, Retain, Delete]}
  Disk: {Type: T, Properties: {Size: !FindInMap [Sizes, !Ref Env, Disk]}}";
    let review = app(template, &[("Env", "dev")]).predict(template, &["Env=prod"]);
    assert_eq!(verdicts(&review), ["Disk Modify", "Replica Add", "Sandbox Remove"]);
    assert_eq!(review.dangers(), []);
}

#[test]
fn what_cannot_be_known_is_never_unchanged() {
    let cases = [
        ("Resources: {A: {Type: T, Properties: {Size: '{{resolve:ssm:x}}'}}}", vec!["A Dynamic"]),
        ("Resources: {A: {Type: T, Properties: {Size: !Join ['', ['{{resolve:', 'ssm:x}}']]}}}", vec!["A Dynamic"]),
        ("Resources: {A: {Type: T, Properties: {'Fn::Transform': {Name: M}}}}", vec!["A Dynamic"]),
        ("Resources: {A: {Type: T, Properties: {Size: 1, 'Fn::Transform': {Name: M}}}}", vec!["A Dynamic"]),
        ("Transform: Mine\nResources: {A: {Type: T}}", vec!["A Dynamic"]),
        (
            "Transform: AWS::LanguageExtensions\nResources: {'Fn::ForEach::X': [a, [b], {}], A: {Type: T}}",
            vec!["Fn::ForEach::X Dynamic"],
        ),
        (
            "Transform: AWS::Serverless-2016-10-31\nResources: {A: {Type: 'AWS::Serverless::Api'}, B: {Type: T}}",
            vec!["A Dynamic"],
        ),
        (
            "Resources: {A: {Type: 'AWS::CloudFormation::Stack', Properties: {TemplateURL: 'https://b/latest.json'}}}",
            vec!["A unseen"],
        ),
    ];
    for (template, expected) in cases {
        assert_eq!(verdicts(&app(template, &[]).predict(template, &[])), expected, "{template}");
    }
    let template = "Resources: {A: {Type: Private, Properties: {Size: 1}}, B: {Type: 'Custom::X', Properties: {Size: 1}}, C: {Type: T, Properties: {Name: !Ref A}}}";
    assert_eq!(
        verdicts(&app(template, &[]).predict(&template.replace('1', "2"), &[])),
        ["A Dynamic", "B may replace", "C Dynamic"]
    );
}

#[test]
fn an_ssm_parameter_may_change_unless_the_cdk_says_to_skip_it() {
    let template = "
Parameters:
  Ami: {Type: 'AWS::SSM::Parameter::Value<String>'}
  Nets: {Type: 'AWS::SSM::Parameter::Value<List<String>>'}
  Version: {Type: 'AWS::SSM::Parameter::Value<String>', Description: 'Bootstrap [cdk:skip]'}
Resources:
  A: {Type: T, Properties: {Name: !Ref Ami}}
  B: {Type: T, Properties: {Size: !Select [0, !Ref Nets]}}
  C: {Type: T, Properties: {Name: !Ref Version}}";
    let review = app(template, &[("Ami", "/ami = ami-1"), ("Nets", "/nets = a,b"), ("Version", "/v = 21")])
        .predict(template, &[]);
    assert_eq!(verdicts(&review), ["A may replace", "B Modify"]);
    assert_eq!(
        review.parameters.iter().map(|p| p.before.clone().unwrap()).collect::<Vec<_>>(),
        ["/ami = ami-1", "/nets = a,b"]
    );
}

#[test]
fn follows_parameters_down_and_outputs_up() {
    let root = format!(
        "
Parameters: {{Name: {{Type: String}}}}
Resources:
  Role: {{Type: T}}
  Data: {{Type: '{NESTED_STACK}', Properties: {{TemplateURL: '{HASH}', Parameters: {{Name: !Ref Name, Role: !GetAtt Role.Arn}}}}}}
  Reader: {{Type: T, Properties: {{Name: !GetAtt Data.Outputs.Table}}}}
  Other: {{Type: T, Properties: {{Name: !GetAtt Data.Outputs.Queue}}}}"
    );
    let child = "
Parameters: {Name: {Type: String}, Role: {Type: String}}
Resources: {Table: {Type: T, Properties: {Name: !Ref Name}}, Queue: {Type: T, Properties: {Name: !Ref Role}}}
Outputs: {Table: {Value: !GetAtt Table.Arn}, Queue: {Value: !GetAtt Queue.Arn}}";
    let mut account = app(&root, &[("Name", "a")]).with(
        "Data",
        child,
        &[("Name", "a"), ("Role", "arn:role")],
        &[("Table", "arn:t"), ("Queue", "arn:q")],
    );
    assert_eq!(verdicts(&account.predict(&root, &["Name=b"])), ["Data Modify", "Data/Table replace", "Reader replace"]);
    account.files.push(("data.yaml", child.into()));
    assert_eq!(verdicts(&account.predict(&root.replace(HASH, "data.yaml"), &[])), [""; 0]);
    let removed = account.predict("Resources: {Role: {Type: T}}", &[]);
    assert_eq!(
        removed.dangers().iter().map(|danger| &danger.path).collect::<Vec<_>>(),
        ["Data/Queue", "Data/Table", "Other", "Reader"]
    );
}

fn secret_templates(password: &str) -> [String; 2] {
    let root = format!(
        "
Parameters: {{Password: {{Type: String, NoEcho: true, Default: {password}}}}}
Resources:
  Db: {{Type: T, Properties: {{Url: !Sub 'u:${{Password}}@h'}}}}
  Data: {{Type: '{NESTED_STACK}', Properties: {{TemplateURL: '{HASH}', Parameters: {{Passed: !Ref Password, Own: {password}}}}}}}
Outputs: {{Up: {{Value: !GetAtt Data.Outputs.Echo}}}}"
    );
    let child = "
Parameters: {Passed: {Type: String}, Own: {Type: String, NoEcho: true}}
Resources: {Inner: {Type: T, Properties: {A: !Ref Passed, B: !Ref Own}}}
Outputs: {Echo: {Value: !Ref Passed}}";
    [root, child.to_owned()]
}

fn secret_account() -> Account {
    let [root, child] = secret_templates("hunter1");
    let root = Account::default().with("app", &root, &[("Password", MASK)], &[("Up", "hunter1")]);
    root.with("Data", &child, &[("Passed", "hunter1"), ("Own", MASK)], &[("Echo", "hunter1")])
}

#[test]
fn a_prediction_holds_no_noecho_value() {
    let review = secret_account().predict(&secret_templates("hunter2")[0], &["Password=hunter3"]);
    assert_eq!(verdicts(&review), ["Data Modify", "Data/Inner Modify", "Db Modify"]);
    assert!(!format!("{review:?}").contains("hunter"), "{review:#?}");
    assert_eq!(verdicts(&secret_account().predict(&secret_templates("hunter1")[0], &[])), [""; 0]);
}

#[test]
fn a_change_set_that_echoes_a_noecho_value_is_masked_at_every_stage() {
    let row = |path: &str, resource_type: &str, names: &[&str]| Change {
        path: path.into(),
        resource_type: resource_type.into(),
        action: Action::Modify,
        properties: names
            .iter()
            .map(|name| Difference::new(*name, Some(json!("hunter1")), Some(json!("hunter2"))))
            .collect(),
        ..Change::default()
    };
    let page = |stack: &str, parameters: &[(&str, &str)], changes| {
        let change_set = ChangeSet {
            id: stack.into(),
            stack_id: arn(stack).to_string(),
            status: "CREATE_COMPLETE".into(),
            ..ChangeSet::default()
        };
        Page { change_set, changes, parameters: settings(parameters), ..Page::default() }
    };
    let nested =
        (row("Data", NESTED_STACK, &["Parameters.Passed", "Parameters.Own", "Properties"]), Some("Data".to_owned()));
    let mut account = secret_account();
    // What a template publishes as an output is public: CloudFormation shows it to anyone.
    account.stacks[0].0.outputs.clear();
    account.pages = vec![
        page("app", &[("Password", MASK)], vec![(row("Db", "T", &["Url"]), None), nested]),
        page("Data", &[("Passed", "hunter2"), ("Own", MASK)], vec![(row("Inner", "T", &["A", "B"]), None)]),
    ];
    for may_read_templates in [false, true] {
        if may_read_templates {
            account.files = ["app", "Data"].into_iter().zip(secret_templates("hunter2")).collect();
        }
        let reviews = account.settle(|facts| assemble(facts, "app"));
        assert_eq!(verdicts(reviews.last().unwrap()), ["Db Modify", "Data Modify", "Data/Inner Modify"]);
        assert!(!format!("{reviews:?}").contains("hunter"), "{reviews:#?}");
    }
}

/// A random expression, often with the wrong number or kind of arguments.
fn expression(random: &mut fastrand::Rng, depth: usize) -> serde_json::Value {
    const FUNCTIONS: &str = "Ref Condition Fn::GetAtt Fn::Sub Fn::Join Fn::Split Fn::Select Fn::If Fn::FindInMap Fn::Equals \
        Fn::Not Fn::Or Fn::Base64 Fn::Length Fn::ToJsonString Fn::Cidr Key";
    const WORDS: [&str; 14] =
        ["", "0", "9", "P", "Secret", "B", "B.Arn", "C", "M", "é,x", "${P}${Secret}", "${", "${!B}", "AWS::NoValue"];
    match random.usize(..if depth == 0 { 1 } else { 5 }) {
        0 => json!(random.choice(WORDS)),
        1 => (0..random.usize(..4)).map(|_| expression(random, depth - 1)).collect(),
        _ => json!({ random.choice(FUNCTIONS.split(' ').collect::<Vec<_>>()).unwrap(): expression(random, depth - 1) }),
    }
}

#[test]
fn any_template_compared_with_itself_has_nothing_certain_to_change() {
    for seed in 0..400 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut next = || expression(&mut random, 5);
        let template = json!({
            "Parameters": {"P": {"Type": "CommaDelimitedList"}, "Secret": {"Type": "String", "NoEcho": true, "Default": "hunter1"}},
            "Mappings": {"M": next()},
            "Conditions": {"C": {"Fn::Equals": [{"Ref": "Secret"}, "0"]}, "D": next()},
            "Resources": {"B": {"Type": "T"}, "A": {"Type": "T", "Condition": "D", "Properties": {"Name": next(), "Size": next()}}},
            "Outputs": {"O": {"Value": next(), "Export": next()}},
        });
        let text = template.to_string();
        let review = app(&text, &[("P", "a,b"), ("Secret", MASK)]).predict(&text, &[]);
        assert_eq!((review.totals().replace, review.totals().add), (0, 0), "{text}");
        assert!(!crate::present::review(&review).iter().any(|line| line.to_string().contains("hunter")), "{text}");
    }
}
